"""The check of mypyc's output tells a temporary that every path makes from one that only some do."""

from harness.temporaries import faulty_functions

LISTING = """\
def f(a):
    r0 :: object
L0:
    if a goto L1 else goto L2 :: bool
L1:
    r0 = g()
L2:
    dec_ref r0
    return 1
"""


def test_a_temporary_made_on_one_path_is_found():
    assert faulty_functions(LISTING) == ["f"]
    assert faulty_functions(LISTING.replace("L0:\n", "L0:\n    r0 = g()\n")) == []
