"""Say why Python stopped, in a beginner's words."""

import builtins
import re

from qcourse.runtime.readings import Reading

CLOSE = " Did you mean "
RESTART = "Once that line is corrected, restart the kernel and choose Run all to get it back."
BUILT_IN = "|".join(dir(builtins))

# A pattern, the mistake's name, and what it means. The first that fits counts. It is searched for in
# "Error: detail", which is followed by a line with the code that raised it.
CRASHES = [
    (r"\n(?:raise|assert)\b", "refuses a valid input",
     "A check of your own raises this error, but the input is one that the function must accept."),
    (rf"TypeError: '(?!module)[\w.]+' object is not callable\n((?:plt|sns|np)\.\w+|{BUILT_IN})\(", "a function was replaced",
     "`{0}` is no longer a function, because some line gave that name a value with =. " + RESTART),
    (r"NameError: name '(\w+)'", "an unknown name",
     "Nothing is called `{0}` at this point. It is misspelt, or was never given a value."),
    (r"UnboundLocalError.*?'(\w+)'", "a variable has no value yet",
     "`{0}` is read before any line has given it a value. With these inputs, the line that sets "
     "it does not run first."),
    (r"TypeError.*'(?:builtin_function_or_method|method|function)'", "a function is not called",
     "A function is used here as if it were its result. Round brackets after its name call it."),
    (r"TypeError: '([\w.]+)' object is not callable", "round brackets after a value",
     "Round brackets call a function, but what stands before them is a value ({0}). To look into "
     "a table use square brackets, and to multiply write *."),
    (r"TypeError.*(?:for \^|bitwise_xor)", "^ for a power", "In Python, ^ is not a power. That is **."),
    (r"(?:TypeError|AttributeError).*'?NoneType", "None is used as a value",
     "Something here is None. A function without a return gives None, and so do methods that "
     "change things in place, such as append and sort."),
    (r"ValueError.*truth value of an (?:empty )?array", "an array as a condition",
     "A condition must be one True or False, and this one is a whole array. Test its length, or "
     "one item, or use .any() or .all()."),
    (r"Error.*(?:broadcast|must match the size|shapes cannot|not aligned|inhomogeneous|mismatch)",
     "shapes do not meet", "Two arrays or layers here have shapes that do not fit each other. Print the "
     ".shape of each."),
    (r"ValueError: setting an array element with a seq|TypeError: only (?:0-d|length-1|size-1)",
     "an array for one number", "One number is needed here, and this is a whole array."),
    (r"TypeError: list indices.*not tuple", "a list is indexed like an array",
     "Two indices in one pair of brackets work on a NumPy array only, and this is a list."),
    (r"IndexError: (?:only integers|arrays used as)|TypeError.*(?:indices must be|as an integer|scalar index)",
     "not a whole number", "An index or a count must be a whole number, and this is something else."),
    (r"TypeError: '(\w+)' object is not subscriptable", "an index too many",
     "Square brackets cannot look into this {0}. One number has no items, and an object's attributes are read with a dot."),
    (r"TypeError: unhashable type: '(\w+)'", "a key that can change",
     "A dict's key or a set's item cannot be of the type {0}. A tuple can."),
    (r"TypeError: (?:\w+\.)*(\w+)\(\) missing .*arguments?: (.*)", "a missing argument",
     "This call of `{0}` does not give {1}."),
    (r"IndexError: (?:too many indices|invalid index to scalar)",
     "an index too many", "This has one index too many: what stands before it cannot be looked into."),
    (r"IndexError", "an index past the end",
     "An index here is past the end. Positions run from 0 to the length minus 1, and an empty "
     "sequence has none."),
    (r"KeyError", "a key that is not there", "The dict has no such key."),
    (r"ValueError.*(?:empty|zero-size)", "nothing to choose from",
     "The sequence here is empty, so it has no largest, smallest or random item."),
    (r"ValueError: .*values to unpack|TypeError: cannot unpack", "wrong number of names",
     "The number of names on the left is not the number of values that they get."),
    (r"TypeError: '([\w.]+)' object is not iterable|TypeError: object of type '([\w.]+)' has no len",
     "one value for a sequence", "A sequence is needed here, and this is one value."),
    (r"TypeError: (\w+).* unexpected keyword argument '(\w+)'", "an unknown parameter",
     "`{0}` has no parameter called `{1}`."),
    (r"TypeError: .*(?:positional argument|keyword argument|multiple values|argument.*given)",
     "wrong arguments", "A call does not have the arguments that its function takes."),
    (r"AttributeError: 'list' object has no attribute '(\w+)'", "a list for one item",
     "This is a plain list, which has no `{0}`. Take its items one at a time, or make it an array."),
    (r"AttributeError: (?:module )?'(?:\w+\.)*(\w+)'.* no attribute '(\w+)'", "no such method",
     "This {0} has nothing called `{1}`."),
    (r"FrozenInstanceError", "changes a frozen object",
     "The fields of this object cannot be changed. Make a new one with the values that you want."),
    (r"Error.*return_types", "a pair for its values",
     "Along a dimension, max and min give a pair: the values, and their positions."),
    (r"TypeError.*'generator'", "a generator for a list",
     "Without square brackets, `… for … in …` makes a generator, which this cannot use as a list."),
    (r"TypeError.*(?:unsupported operand|not supported between|can only concatenate|can't multiply)",
     "values of the wrong kind", "This operator cannot combine values of these two kinds."),
    (r"ZeroDivisionError", "division by zero", "With these inputs, this divides by 0."),
    (r"RecursionError", "calls itself without end", "The function keeps calling itself."),
]  # fmt: skip


def in_plain_words(error: Reading) -> tuple[str, str]:
    """The mistake's name, and its explanation if it is of a known kind."""
    detail, _, close = error["detail"].partition(CLOSE)
    for pattern, name, meaning in CRASHES:
        if found := re.search(pattern, f"{error['error']}: {detail}\n{error.get('part', '')}"):
            return name, meaning.format(*found.groups()) + (close and f"{CLOSE}{close}")
    return f"raises {error['error']}", ""
