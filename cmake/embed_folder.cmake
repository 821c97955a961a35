# Writes the files NAMES of FOLDER to OUTPUT as the table that daemon/net/web.h declares.
set(arrays "")
set(rows "")
set(index 0)
foreach(name IN LISTS NAMES)
  file(READ "${FOLDER}/${name}" bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  string(APPEND arrays "static const char file${index}[] = {${bytes} 0};\n")
  string(APPEND rows "    {\"/${name}\", file${index}, sizeof file${index} - 1},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}"
  "#include \"daemon/net/web.h\"\n${arrays}const pt_web_file pt_web_files[] = {\n${rows}    {0}};\n")
