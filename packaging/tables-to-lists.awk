# Prepares a page of the manual for man. A terminal is too narrow for its tables, so each row becomes
# a paragraph under its first cell. Links lose their targets, and pictures are removed.
function cells_of(line, cells) {
  gsub(/\\\|/, "\001", line)
  gsub(/^\| *| *\|$/, "", line)
  count = split(line, cells, / *\| */)
  for (i = 1; i <= count; i++) gsub(/\001/, "|", cells[i])
  return count
}

/^```/ { in_code = !in_code }
in_code { print; next }
NR == 1 { print "# DESCRIPTION"; next }
/^!\[/ { next }
/^##/ { sub(/^#/, "") }
{
  while (match($0, /\[[^][]*\]\([^ )]*\)/)) {
    link = substr($0, RSTART + 1, RLENGTH - 1)
    sub(/\]\(.*/, "", link)
    $0 = substr($0, 1, RSTART - 1) link substr($0, RSTART + RLENGTH)
  }
}
!/^\|/ { columns = 0; print; next }
/^\|-/ { next }
!columns { columns = cells_of($0, titles); next }
{
  cells_of($0, row)
  text = ""
  for (i = 2; i <= columns; i++) {
    if (row[i] == "") continue
    is_plain = titles[i] == "" || titles[i] ~ /^(Meaning|Description)$/
    text = text (is_plain ? "" : titles[i] ": ") row[i] (row[i] ~ /\.$/ ? " " : ". ")
  }
  print row[1] "\n: " text "\n"
}
