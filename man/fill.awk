# Fills a man page in from a program's --help: awk -v version=V -f fill.awk HELP PAGE
# The line @FLAGS@ becomes its flags, @KEYS@ the first run of them as keys, and @HELP@ all of it.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

# A term, two spaces or more, and its meaning.
function print_entry(line, as_key,    term) {
    sub(/^ +/, "", line)
    match(line, /  +|$/)
    term = substr(line, 1, RSTART - 1)
    line = substr(line, RSTART + RLENGTH)
    if (as_key) {
        sub(/^--/, "", term)
        gsub(/-/, "_", term)
        sub(/ /, " = ", term)
    }
    print ".TP\n\\fB" escaped(term) "\\fR\n" escaped(line)
}

function print_flags(as_keys,    i) {
    for (i = 1; i <= count; i++) {
        if (help[i] ~ /^  -/)
            print_entry(help[i], as_keys)
        else if (as_keys && help[i - 1] ~ /^  -/)
            return
    }
}

function print_help(    i, line) {
    print ".SH SYNOPSIS"
    for (i = 1; i <= count && help[i] != ""; i++)
        print_entry(substr(help[i], length("usage: ")))
    for (; i <= count; i++) {
        line = help[i]
        if (match(line, /^[A-Z][^:]*:( |$)/)) {
            print ".SH " toupper(substr(line, 1, index(line, ":") - 1))
            line = substr(line, RLENGTH + 1)
        }
        if (line ~ /^  [^ ]/ && split(line, columns, /  +/) <= 3)
            print_entry(line)
        else if (sub(/^ +/, "", line) || line != "")
            print escaped(line)
    }
}

NR == FNR { help[++count] = $0; next }
$0 == "@FLAGS@" { print_flags(0); next }
$0 == "@KEYS@" { print_flags(1); next }
$0 == "@HELP@" { print_help(); next }
{ sub(/@VERSION@/, version); print }
