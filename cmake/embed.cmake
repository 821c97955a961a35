# Writes the file INPUT to OUTPUT as the zero-terminated C array NAME.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE "${OUTPUT}" "const char ${NAME}[] = {${bytes} 0};\n")
