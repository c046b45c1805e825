/* Puts the code that is left out of link-time optimisation, which is all for Lua, before the rest,
   so that cache_warmer.cpp does not read it. */
SECTIONS { .text.lua : { *libsteward_*.a:*(.text .text.*) } } INSERT BEFORE .text;
