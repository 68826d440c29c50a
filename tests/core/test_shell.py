"""Reading shell text without running it."""

import pytest

from anchorwatch.shell.parsing import parse


def read(text):
    return [f"{each.cwd}: {'|'.join(each.words)}" for each in parse(text, "/p", {"HOME": "/h"}) if each.words]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rm -rf a", ["/p: rm|-rf|a"]),
        ("""rm 'a b' "c d" e\\ f $'g\\th' ''""", ["/p: rm|a b|c d|e f|g\th|"]),
        ("cd a && rm b; cd ..; rm c", ["/p: cd|a", "/p/a: rm|b", "/p/a: cd|..", "/p: rm|c"]),
        ("(cd a); rm b", ["/p: cd|a", "/p: rm|b"]),
        ("cd $X; rm b", ["/p: cd|$…", "None: rm|b"]),
        ("cat <<EOF | tee out\nrm -rf /\nEOF", ["/p: cat", "/p: tee|out"]),
        ("ls # rm a", ["/p: ls"]),
        ("sudo -u me env A=1 timeout -s KILL 5 nice rm a", ["/p: rm|a"]),
        ("git -c a=b -C ../w --no-pager clean -fd", ["/w: git|clean|-fd"]),
        ("bash -lc 'cd a; sh -c \"rm b\"'; rm c", ["/p: cd|a", "/p/a: rm|b", "/p: rm|c"]),
        ("bash <<'EOF'\nrm a\nEOF", ["/p: rm|a"]),
        ('D=~/x; export E="a b"; rm $D "${D}/y" $E "$E" \'~\'', ["/p: rm|/h/x|/h/x/y|a|b|a b|~"]),
        ("D=a true; rm $D", ["/p: true", "/p: rm|$…"]),
        ("rm {a,b}.{c,d}", ["/p: rm|a.c|a.d|b.c|b.d"]),
        ("for f in a b; do rm $f; done", ["/p: rm|a", "/p: rm|b"]),
        ("if a; then b; else c; fi", ["/p: a", "/p: b", "/p: c"]),
        ('rm "$(pwd)/a" $(ls)', ["/p: pwd", "/p: ls", "/p: rm|/p/a|$…"]),
        ("rm a; echo 'unclosed", []),
    ],
)
def test_the_commands_of_a_line(text, expected):
    assert read(text) == expected


def test_only_unquoted_wildcards_are_patterns():
    [command] = parse("""rm *.py '*.py' "a*"/?""")
    assert [word.pattern for word in command.arguments] == ["*.py", None, "a[*]/?"]


def test_pipes_and_redirections():
    find, remove, cat = parse("find . 2>/dev/null | xargs -n 1 rm && cat >> log <<EOF\n$A \\$b\nEOF\n")
    assert find.is_piped and remove.piped_from is find and remove.takes_input_as_arguments
    assert (cat.joined_by, cat.input_text) == ("&&", "$A \\$b\n")
    assert [each.target for each in cat.redirects if each.appends] == ["log"]
