"""The edits that the search tries. Each undoes a usual slip, and in a solution it makes that slip.

A rule rewrites what is `wrong` as something `right`, and " ; " separates alternatives in both.

| Placeholder | Stands for |
|---|---|
| `A`, `B` and other single capitals | any expression, and the same one each time |
| `IT` | all that was matched |
| `*REST` | a call's remaining arguments |
| `BODY`, `ELSE` | the blocks of the statement that was matched |
| `VARIABLE`, `PARAMETER`, `UNUSED` | each of the function's own names, or those that nothing reads |
| `SIMILAR` | the built-in whose name is like the one that was matched |
| `OWNER` | what stands before the last dot of the match |
| `STILL` | each variable that no loop sets |
| `CELL`, `FIELD` | each item that the function looks up; each attribute of its inputs |
| `EMPTY`, `NEARBY` | `[]`, `0` and `None`; each number near the one that was matched |

A student reads what a rule `says` only once its edit has made their answer pass. The sentence tells
what their code does there, so it must be true of any code that matches. It quotes their code alone,
never the edit, though `{CHOSEN}` names the
variable that a replacement begins with. `python -m benchmarks.diagnosis --rules` counts what each rule earns.
"""

from typing import NamedTuple


class Rule(NamedTuple):
    cost: float  # the logarithm of the odds against it: 0 where the code itself suggests it
    slip: str  # a short name, by which the class report counts
    wrong: str
    right: str
    says: str
    where: str = ""  # a regular expression that the node's role must match: see `Editor._role_of`
    like: str = ""  # one that its text must match
    needs: str = ""  # a library, if the replacement does not name it


# Roles of a node.
IS_READ = "(?!.*(statement|stored|Call.func|Expr.value|test))"
VALUE = f"^{IS_READ}(?!.*Attribute.value)(Name.*variable|Call|Subscript|BinOp|Attribute)"
WHOLE = f"^{IS_READ}(?!Constant).* in (Return|Assign|AugAssign).value"
RESULT = r"in Return\.value"
TEST = r"in (\w+\.test|BoolOp|comprehension.ifs)"
LOOPED_OVER = r"in (For|comprehension)\.iter"
START, END = r"in FunctionDef\.body.*first", r"in FunctionDef\.body.*last"

# Texts of a node.
REDUCTION = r"^(?!.*axis).*\b(arg)?(max|min|sum|mean|ptp|diff)\("
NO_LIBRARY = r"^(?!(np|plt|sns|nn|math|random)$)"
SORTS = r"^(sorted|\w+\.sort)\("
IN_PLACE = r"(=|return) *\w+\.(append|extend|insert|remove|sort|reverse|add|update)\("

IN_PLACE_FOR_NEW = "This changes `{A}` in place, where a new value has to be made."
FALSE_IF_EQUAL = "`{IT}` is false when both sides are equal, and that case has to count."
TRUE_IF_EQUAL = "`{IT}` is also true when both sides are equal, and that case must not count."

# fmt: off
# A whole statement is dropped or moved.
DROPPED = Rule(2.5, "a line too many", "", "", "`{IT}` changes the outcome, and should not be there.")
MOVED_OUT = Rule(1.5, "wrong indentation", "", "", "`{IT}` is indented, so it runs within the block above it. It should run once that block is over.")
MOVED_IN = Rule(2, "wrong indentation", "", "", "`{IT}` runs only once the block above it is over. It should be indented, as a part of that block.")
BEFORE_THE_LOOP = Rule(2.5, "set inside the loop", "", "", "`{IT}` runs in every round of the loop, and should run once before it.")
INTO_THE_LOOP = Rule(3, "set outside the loop", "", "", "`{IT}` runs only once, and should run in every round of the loop below.")
MOVED_UP = Rule(3, "wrong order", "", "", "`{IT}` runs after the step above it, and should run before.")

OF_TOKENS = [
    Rule(1, "wrong comparison", "<", "<=", FALSE_IF_EQUAL),
    Rule(1, "wrong comparison", ">", ">=", FALSE_IF_EQUAL),
    Rule(1, "wrong comparison", "<=", "<", TRUE_IF_EQUAL),
    Rule(1, "wrong comparison", ">=", ">", TRUE_IF_EQUAL),
    Rule(0.5, "wrong axis", "axis=0 ; dim=0", "axis=1", "`{IT}` works down the columns, and gives one result for each column."),
    Rule(0.5, "wrong axis", "axis=1 ; axis=-1 ; dim=1", "axis=0", "`{IT}` works along the rows, and gives one result for each row."),
    Rule(0.5, "wrong order", "reverse=False", "reverse=True", "`{IT}` sorts from the smallest to the largest."),
    Rule(0.5, "wrong order", "reverse=True", "reverse=False", "`{IT}` sorts from the largest to the smallest."),
    Rule(1.5, "wrong comparison", "< ; <=", "> ; >=", "`{IT}` asks whether the left side is the smaller one, which is the wrong way round."),
    Rule(1.5, "wrong comparison", "> ; >=", "< ; <=", "`{IT}` asks whether the left side is the larger one, which is the wrong way round."),
    Rule(1.5, "wrong comparison", "==", "!= ; <= ; >= ; < ; > ; in", "`==` is true only when both sides are exactly equal."),
    Rule(1.5, "wrong comparison", "!=", "== ; < ; > ; not in", "`!=` is true whenever the two sides differ."),
    Rule(3, "wrong comparison", "< ; > ; <= ; >=", "== ; !=", "`{IT}` asks which side is larger, not whether they are equal."),
    Rule(0, "wrong comparison", "is", "==", "`is` asks whether both sides are one and the same object, not whether they are equal."),
    Rule(1, "wrong operator", "and", "or", "`and` is true only when both of its sides are."),
    Rule(1, "wrong operator", "or", "and", "`or` is true as soon as one of its sides is."),
    Rule(1.5, "wrong operator", "+", "- ; *", "`+` adds here, where another operator is needed."),
    Rule(1.5, "wrong operator", "-", "+ ; *", "`-` subtracts here, where another operator is needed."),
    Rule(1.5, "wrong operator", "*", "+ ; / ; ** ; -", "`*` multiplies here, where another operator is needed."),
    Rule(1.5, "wrong operator", "/", "* ; //", "`/` divides here, where another operator is needed."),
    Rule(1, "wrong operator", "// ; %", "/ ; // ; %", "`{IT}` works in whole multiples, so it does not give the plain quotient."),
    Rule(1.5, "wrong operator", "**", "*", "`**` raises to a power here, where another operator is needed."),
    Rule(0, "^ for a power", "^", "**", "In Python, `^` works on the bits of whole numbers. It is not a power."),
    Rule(1.5, "wrong kind of assignment", "+= ; -= ; *=", "= ; += ; -=", "`{IT}` combines the right side with the value that was there before, and that is not the change that is needed."),
    Rule(1.5, "wrong value", "True ; False", "True ; False", "`{IT}` is the wrong way round here."),
    Rule(2, "leaves the loop wrongly", "break", "continue", "`break` ends the whole loop, so the later items are never looked at."),
    Rule(2, "leaves the loop wrongly", "continue", "break", "`continue` goes on with the next round, so the loop does not stop here."),
    Rule(2.5, "`if` for `elif`", "if", "elif", "This `if` is tested even after the one above it has held."),
    Rule(2.5, "`elif` for `if`", "elif", "if", "This `elif` is skipped whenever the test above it holds."),
    Rule(3, "`if` for `while`", "if", "while", "This `if` runs its block at most once."),
    Rule(2.5, "`while` for `if`", "while", "if", "This `while` repeats its block, which should run at most once."),
    Rule(1, "position for value", "argmax ; argmin", "max ; min", "`{IT}` gives the position of an item, not its value."),
    Rule(1, "value for position", "max ; amax ; min", "argmax ; argmin", "`{IT}` gives the value of an item, not its position."),
    Rule(1, "largest for smallest", "max ; argmax ; maximum", "min ; argmin ; minimum", "`{IT}` picks the largest, where the smallest is needed."),
    Rule(1, "smallest for largest", "min ; argmin ; minimum", "max ; argmax ; maximum", "`{IT}` picks the smallest, where the largest is needed."),
    Rule(2, "wrong function", "max ; min", "sum ; mean", "`{IT}` keeps one item and ignores all the others."),
    Rule(0.5, "wrong function", "max ; min", "maximum ; minimum", "NumPy's `{IT}` searches one array, and takes its second argument for an axis."),
    Rule(1.5, "wrong function", "sum", "mean ; max ; len", "`sum` adds the items up, which is not what is needed here."),
    Rule(1.5, "wrong function", "mean", "sum ; max", "`mean` averages the items, which is not what is needed here."),
    Rule(1, "wrong function", "median", "mean", "`median` takes the middle item, which is not the average."),
    Rule(1, "wrong function", "std ; var", "ptp ; mean", "`{IT}` measures how far the items lie from their mean, which is not what is needed here."),
    Rule(1, "wrong function", "any ; all", "any ; all", "`{IT}` is mixed up here: any asks for some item, and all for every item."),
    Rule(1.5, "wrong function", "append", "extend ; add ; remove", "`append` adds its argument to a list as one single item."),
    Rule(1.5, "wrong function", "extend ; add", "append", "`{IT}` is not how one single item is added to a list."),
    Rule(1.5, "wrong function", "pop ; remove", "pop ; remove", "`{IT}` is mixed up here: pop takes a position, and remove takes a value."),
    Rule(1.5, "wrong function", "keys ; values ; items", "keys ; values ; items", "`{IT}` gives another part of the dict than is needed here."),
    Rule(1.5, "wrong kind of sequence", "tuple ; set ; list ; sorted", "list ; tuple ; sorted", "`{IT}` does not make the kind of sequence that is needed here."),
    Rule(1, "wrong function", "sort ; reverse", "sort ; reverse", "`{IT}` does not put the items in the order that is needed."),
    Rule(0.5, "no copy", "asarray", "array", "`asarray` makes no copy of an array that already has the right type."),
    Rule(0.5, "wrong type", "int", "float", "`int` holds whole numbers only, so the decimals are cut off."),
    Rule(1, "wrong function", "ones", "zeros", "`ones` fills the array with 1."),
    Rule(0, "wrong function", "randint ; randrange", "integers", "`{IT}` belongs to Python's own random module."),
    Rule(0.5, "wrong function", "randn ; normal ; standard_normal ; rand", "random", "`{IT}` does not draw an even number between 0 and 1 from this generator."),
    Rule(0.5, "wrong axis", "axvline", "axhline", "`axvline` draws a vertical line."),
    Rule(0.5, "wrong function", "l1_loss ; smooth_l1_loss ; huber_loss ; L1Loss ; SmoothL1Loss", "mse_loss ; MSELoss", "`{IT}` is not the mean of the squared errors."),
]

OF_NODES = [
    # Names and numbers
    Rule(0.5, "wrong variable", "A", "UNUSED", "This uses `{IT}`, where `{CHOSEN}` is needed.", "^Name.*variable(?!.*stored)"),
    Rule(1, "wrong variable", "A", "VARIABLE", "This uses `{IT}`, where `{CHOSEN}` is needed.", "^Name.*variable(?!.*stored)"),
    Rule(2.5, "wrong variable", "A", "VARIABLE", "This stores into `{IT}`, where another of your variables should get the value.", "^Name.*stored"),
    Rule(1, "wrong variable", "A", "VARIABLE", "`{IT}` is not one of this function's own variables, and one of those is needed here.", "^Name (?!in Call.func).*fixed", like=NO_LIBRARY),
    Rule(1, "a misspelt name", "A", "SIMILAR", "`{IT}` is not the name of the built-in function.", "^Name in Call.func.*fixed"),
    Rule(1, "a fixed value", "A", "UNUSED ; len(PARAMETER) ; len(PARAMETER[0])", "`{IT}` comes from outside the function, and does not follow its inputs.", f"^{IS_READ}Attribute (?!in Attribute).*fixed"),
    Rule(1, "wrong number", "A", "NEARBY", "The number `{IT}` here puts the result off.", "number"),
    Rule(0, "a fixed value", "A", "UNUSED", "`{IT}` is fixed, where the value of `{CHOSEN}` is needed.", "^Constant", like="^[^'\"]"),
    Rule(2, "a fixed value", "A", "VARIABLE ; len(PARAMETER) ; len(PARAMETER[0])", "`{IT}` is fixed, where the value has to come from `{CHOSEN}`.", "^Constant"),
    Rule(1.5, "wrong starting value", "0 ; -1 ; None", "float('-inf') ; float('inf')", "Starting from `{IT}` fails when the real values lie beyond it.", "in Assign.value"),
    Rule(2, "a fixed value", "True ; False", "VARIABLE == 1 ; VARIABLE > 0 ; VARIABLE == 0", "`{IT}` is fixed, where the answer has to depend on what was found.", RESULT),
    Rule(2, "wrong value", "0 ; -1 ; None ; [] ; () ; {} ; False ; '' ; True", "EMPTY", "`{IT}` is not the value that is needed in this case.", "in (Assign|Return|IfExp)"),
    Rule(1, "a method is not called", "A", "IT()", "Without round brackets after it, `{IT}` is the function itself, and not its result.", "^Attribute(?!.*(Call.func|stored|Attribute.value))"),
    Rule(1.5, "wrong attribute", "A", "IT.FIELD", "`{IT}` is used as a whole, where its `{CHOSEN}` is needed.", VALUE),
    Rule(1, "wrong attribute", "A", "OWNER.FIELD", "`{IT}` is read here, where `{CHOSEN}` is needed.", "^Attribute (?!in Call.func)"),
    Rule(0, "no comparison", "A == B or C", "A == B or A == C", "`{C}` is tested on its own here, and is not compared with `{A}`."),
    Rule(2, "a variable for a cell", "A", "CELL", "This uses `{IT}`, where `{CHOSEN}` is needed.", "^Name in BinOp.*variable"),
    # Arithmetic
    Rule(2, "a missing power", "A", "IT ** VARIABLE", "`{IT}` is used once, where it has to be raised to the power of `{CHOSEN}`.", "^Name in BinOp.*in a loop, variable"),
    Rule(2, "off by one", "A", "IT + 1 ; IT - 1", "`{IT}` is off by one.", VALUE),
    Rule(1.5, "a part too many", "A + B ; A - B ; A * B ; A / B ; A ** B ; A and B ; A or B", "A", "`{B}` does not belong in `{IT}`."),
    Rule(2, "a part too many", "A + B ; A - B ; A * B ; A and B ; A or B", "B", "`{IT}` should be just `{B}`: what stands before that does not belong there."),
    Rule(1.5, "wrong order", "A - B", "B - A", "`{IT}` comes out with the opposite sign to the one that is needed."),
    Rule(1.5, "wrong order", "A / B", "B / A", "`{IT}` divides the wrong way round."),
    Rule(1.5, "wrong order", "A ** B", "B ** A", "In `{IT}`, the base and the exponent have changed places."),
    Rule(3, "wrong order", "A + B", "B + A", "`{IT}` joins its two parts in the wrong order."),
    Rule(1, "wrong sign", "-A ; not A ; ~A", "A", "`{IT}` turns `{A}` into its opposite."),
    Rule(1.5, "wrong brackets", "A * B + C", "A * (B + C)", "In `{IT}`, `{A}` multiplies only `{B}`. Look at the brackets."),
    Rule(1.5, "wrong brackets", "A * B - C", "A * (B - C)", "In `{IT}`, `{A}` multiplies only `{B}`. Look at the brackets."),
    Rule(1.5, "wrong brackets", "A * (B + C)", "A * B + C ; B + A * C", "In `{IT}`, `{A}` multiplies both terms. Look at the brackets."),
    Rule(1.5, "wrong brackets", "A * (B - C)", "A * B - C", "In `{IT}`, `{A}` multiplies `{C}` too. Look at the brackets."),
    Rule(1.5, "wrong brackets", "A - B * C", "(A - B) * C", "In `{IT}`, the product is worked out before the subtraction. Look at the brackets."),
    Rule(1.5, "wrong brackets", "A + B / C", "(A + B) / C", "In `{IT}`, only `{B}` is divided. Look at the brackets."),
    Rule(1.5, "wrong brackets", "(A * B) ** C", "A * B ** C ; B * A ** C", "In `{IT}`, the whole product is raised to the power. Look at the brackets."),
    Rule(1.5, "wrong brackets", "A ** (B * C)", "A ** B * C", "In `{IT}`, `{C}` is part of the exponent. Look at the brackets."),
    Rule(1, "square brackets make a list", "[A]", "A", "The square brackets in `{IT}` make a list. Only round brackets group."),
    Rule(1.5, "a missing term", "A", "UNUSED * IT ; IT + UNUSED ; IT - UNUSED ; (1 - UNUSED) * IT ; IT ** UNUSED ; IT[UNUSED] ; IT[:UNUSED]", "`{IT}` leaves out `{CHOSEN}`, on which the result depends.", VALUE),
    Rule(3, "a missing term", "A", "IT - CELL ; IT * VARIABLE ; IT + VARIABLE ; IT - VARIABLE", "`{IT}` lacks a term or a factor.", WHOLE),
    Rule(3, "wrong way round", "A", "1 - IT", "`{IT}` is used where its complement is needed.", "^Name in (BinOp|Compare).*variable"),
    Rule(1.5, "a missing limit", "A", "max(IT, UNUSED) ; min(IT, UNUSED)", "`{IT}` needs `{CHOSEN}` as its limit.", WHOLE),
    Rule(2, "sign kept", "A - B", "abs(IT)", "`{IT}` is negative when the second value is the larger, and its sign is kept."),
    Rule(2.5, "a sum for a mean", "A", "IT / len(PARAMETER)", "`{IT}` has yet to be divided by the length of `{CHOSEN}`.", RESULT),
    Rule(3, "not rounded", "A", "np.round(IT, 1) ; round(IT, 2)", "`{IT}` is not rounded.", RESULT),
    # Calls
    Rule(0, "rounds", "F(A, *REST)", "A", "`{F}` drops digits that the result needs.", like=r"^(int|round|np.a?round)\("),
    Rule(0, "rounds", "A.round(*REST)", "A", "`round` drops digits that the result needs.", like=r"^(?!np.round)"),
    Rule(1, "wrong rounding", "F(A, B)", "F(A, 1) ; F(A, 2)", "`{IT}` keeps `{B}` decimals, and the task asks for another number of them.", like=r"^(round|np.a?round)\("),
    Rule(1, "wrong rounding", "A.round(B)", "A.round(1) ; A.round(2)", "`round` keeps `{B}` decimals here, and the task asks for another number of them."),
    Rule(0.5, "rows for columns", "len(A) ; A.shape[0]", "len(A[0])", "`{IT}` counts the rows of `{A}`, where its columns are meant.", needs="np."),
    Rule(0.5, "columns for rows", "len(A[0]) ; A.shape[1]", "len(A)", "`{IT}` counts the columns of `{A}`, where its rows are meant."),
    Rule(0.5, "off by one", "enumerate(A, B) ; enumerate(A, start=B)", "enumerate(A)", "`{IT}` counts from `{B}`, and not from 0."),
    Rule(0.5, "a tuple of arrays", "np.where(A) ; np.nonzero(A)", "IT[0]", "`{IT}` gives a tuple that holds the array of positions, and not that array itself."),
    Rule(0.5, "wrong rounding", "F(A)", "F(A, 1) ; F(A, 2)", "`{IT}` rounds to whole numbers.", like=r"^(round|np.a?round)\("),
    Rule(1.5, "all items for one", "A.mean() ; A.max() ; np.mean(A) ; np.max(A) ; max(A)", "A[-1] ; A[0]", "`{IT}` is made from all the items, where one particular item is needed."),
    Rule(1, "the whole table", "np.argmax(A) ; A.argmax()", "np.argmax(A[VARIABLE]) ; np.argmax(A[CELL])", "`{IT}` looks at all of `{A}`, where one row of it is needed."),
    Rule(0.5, "off by one", "range(1, A)", "range(A)", "`{IT}` starts at 1, and so skips position 0."),
    Rule(1.5, "a sum for a limit", "A + B", "max(A, B) ; min(A, B)", "`{IT}` adds the two up, where one of them has to be picked."),
    Rule(0.5, "sign lost", "abs(A) ; np.abs(A)", "A", "`abs` throws away a sign that the result needs."),
    Rule(1.5, "wrong function", "max(A) ; min(A) ; sum(A)", "np.mean(list(A))", "`{IT}` is not the mean of the items, which is needed here."),
    Rule(1, "value for position", "max(A)", "np.argmax(A)", "`max` gives the value of an item, not its position."),
    Rule(1, "the whole table", "np.max(A) ; A.max()", "np.max(A[VARIABLE]) ; np.max(A, axis=1)", "`{IT}` looks at all of `{A}`, where one row at a time is needed."),
    Rule(0.5, "wrong type", "np.zeros_like(A)", "np.zeros(len(A))", "`zeros_like` takes over the type of `{A}`. If that holds whole numbers, decimals are cut off."),
    Rule(0.5, "not a list", "F(A, *REST)", "F(list(A), *REST)", "`{A}` is no list, and `{F}` takes it for one single thing.", like=r"^np\.\w+\(([^[]* for |\w+\.(values|keys)\()"),
    Rule(0.5, "order lost", "set(A)", "dict.fromkeys(A) ; list(dict.fromkeys(A))", "`{IT}` does not keep the order of the items."),
    Rule(0.5, "works on a copy", "A.copy() ; np.array(A, *REST) ; np.copy(A) ; list(A) ; A[:]", "A", "`{IT}` makes a copy, so what is done to it never reaches `{A}` itself.", "in Assign.value"),
    Rule(2, "a call too many", "F(A, *REST)", "A", "`{F}` changes `{A}`, which is needed as it is.", "^(?!.*in Expr)"),
    Rule(2.5, "a call too many", "F(A, B)", "B", "`{IT}` is not always `{B}`, which is needed as it is.", "^(?!.*in Expr)"),
    Rule(2, "an argument too many", "F(A, B) ; F(A, axis=B) ; F(A, key=B) ; F(A, reverse=B) ; F(A, dtype=B)", "F(A)", "`{B}` changes what `{F}` does, and does not belong in that call."),
    Rule(2, "an argument too many", "F(A, B, C)", "F(A, B)", "`{C}` changes what `{F}` does, and does not belong in that call."),
    Rule(1.5, "wrong order", "F(A, B, *REST)", "F(B, A, *REST)", "`{F}` gets `{A}` and `{B}` in the wrong order."),
    Rule(1.5, "wrong order", "F(G(A), *REST)", "G(F(A, *REST))", "`{G}` is applied before `{F}`, which is the wrong order."),
    Rule(2.5, "no axis", "F(*REST)", "F(*REST, axis=0) ; F(*REST, axis=1)", "`{F}` is not told which axis to work along.", like=REDUCTION),
    Rule(1, "off by one", "range(A)", "range(1, A)", "`{IT}` starts at 0."),
    Rule(2, "loops the wrong way", "range(A, B)", "range(A, B, -1)", "`{IT}` counts upwards."),
    Rule(0, "prints for returns", "print(A)", "return A", "`{IT}` only shows the value. It does not return it.", "in Expr"),
    Rule(0, "close for equal", "np.isclose(A, B, *REST)", "np.equal(A, B)", "`{IT}` is also true for values that differ a little."),
    Rule(0, "round brackets for an index", "F(*REST)", "F[*REST]", "`{F}` is no function, so round brackets do not look into it.", "^Call.*variable"),
    Rule(1, "wrong order", "F(*REST)", "F(*REST, reverse=True)", "`{F}` sorts from the smallest to the largest.", like=SORTS),
    Rule(1.5, "compares the wrong thing", "F(A, *REST)", "F(A, *REST, key=lambda item: item[1]) ; F(A, key=PARAMETER.get)", "`{F}` compares the items of `{A}` themselves, and not what they should be ranked by.", like=r"^(max|min|sorted)\((?!.*key=)"),
    Rule(1, "a missing argument", "F(*REST)", "F(*REST, UNUSED) ; F(UNUSED, *REST)", "`{F}` needs `{CHOSEN}` too, and is not handed it."),
    Rule(0.5, "ties are not broken", "np.argmax(A) ; A.argmax()", "rng.choice(np.flatnonzero(A == np.max(A)))", "`{IT}` always gives the first of several equal best."),
    Rule(1, "first of equal items", "A.index(B)", "VARIABLE", "`{IT}` finds the first item that equals `{B}`, which need not be this one."),
    Rule(1, "zip for all combinations", "zip(A, B, C)", "[(a, b, c) for a in A for b in B for c in C]", "`zip` pairs its lists item by item. It does not make every combination."),
    Rule(1, "no copy of floats", "A.copy() ; np.array(A) ; np.copy(A) ; np.asarray(A, *REST) ; list(A) ; F.deepcopy(A)", "np.array(A, dtype=float)", "`{IT}` is not always a new array that can hold decimals.", "in Assign.value"),
    Rule(2, "no copy", "A", "list(IT) ; np.array(IT, dtype=float)", "This makes no copy of `{IT}`: it is a second name for the very same data.", "^Name in Assign.value"),
    Rule(2.5, "a list for an array", "A", "np.array(IT)", "The step that uses `{IT}` needs an array, and can get a plain list instead.", "^(Name|ListComp) in (BinOp|Compare|Attribute|Subscript.value)"),
    Rule(1, "a list is indexed like an array", "A[B, C]", "A[B][C]", "`{IT}` works on an array only, and `{A}` can be a list.", like="^[^:]*$"),
    Rule(1, "a pair for its values", "A.max(*REST)", "IT.values", "`{IT}` gives a pair: the values, and their positions.", needs="nn."),
    Rule(1, "not detached", "A", "IT.detach()", "The gradient flows back through `{IT}`, which should count as a constant.", WHOLE, needs="nn."),
    Rule(1.5, "shapes do not meet", "A", "IT.squeeze()", "`{IT}` has an axis of length 1 too many.", WHOLE, needs="nn."),
    Rule(2, "one value for many", "A", "np.max(IT) ; np.sum(IT) ; np.mean(IT)", "`{IT}` holds several values, where one number made from them is needed.", f"{WHOLE}|^Subscript in BinOp"),
    Rule(2, "wrong kind of sequence", "A", "list(IT) ; tuple(IT)", "`{IT}` is not the kind of sequence that is needed.", f"{WHOLE}|^Call in Subscript.value"),
    Rule(3, "a missing step", "A", "abs(IT) ; sorted(IT) ; sorted(IT, reverse=True) ; len(IT) ; max(IT) ; sum(IT) ; int(IT) ; -IT", "`{IT}` needs one more step before it is used.", WHOLE),
    Rule(2.5, "wrong order", "A", "IT[::-1]", "`{IT}` has its items in the opposite order.", f"{WHOLE}|{LOOPED_OVER}"),
    Rule(2, "rows for columns", "A", "np.transpose(IT)", "The rows and the columns of `{IT}` have changed places.", "in Call.args.*first", needs="plt"),
    # Indices and sequences
    Rule(1.5, "wrong order", "(A, B)", "B, A", "`{A}` and `{B}` stand in each other's places."),
    Rule(1, "column for row", "A[:, B]", "A[B] ; A[VARIABLE]", "`{IT}` is a column of `{A}`, where a row is needed."),
    Rule(1, "a colon for the rows", "A[:, B]", "A[np.arange(len(B)), B]", "`{IT}` takes a whole column for each item of `{B}`, not one cell from each row."),
    Rule(1.5, "row for column", "A[B]", "A[:, B]", "`{IT}` picks among the rows of `{A}`, where the columns are meant.", needs="np."),
    Rule(2, "one cell for the best", "A[B, C] ; A[B][C]", "np.max(A[B])", "`{IT}` is one fixed cell of its row, and need not be the largest.", like="^[^:]*$"),
    Rule(2, "the best for one cell", "np.max(A[B]) ; max(A[B]) ; A[B].max()", "A[B, VARIABLE]", "`{IT}` is the largest value of the row, where one particular cell is needed."),
    Rule(2, "an index too many", "A[B]", "A", "`{IT}` takes only a part of `{A}`, where all of it is needed."),
    Rule(2, "an index too many", "A[B]", "B", "`{IT}` is what stands at `{B}`, where that itself is needed."),
    Rule(2, "a missing index", "A", "IT[VARIABLE] ; IT[0] ; IT[-1] ; IT[1]", "`{IT}` is all of the items, where one of them is needed.", f"^{IS_READ}(?!.*Attribute.value)(Name.*variable|Attribute|Subscript|(Call|ListComp) in (Return|Assign))"),
    Rule(2, "a position for an item", "A", "VARIABLE[IT] ; PARAMETER[0].FIELD[IT]", "`{IT}` is a position, where what stands at that position is needed.", f"^{IS_READ}(Name.*variable|.* {RESULT})"),
    Rule(2, "worked out, not looked up", "A * B", "PARAMETER[0].FIELD[A] ; PARAMETER[0].FIELD[B]", "`{IT}` works out a value that has to be looked up in the inputs."),
    Rule(2.5, "an item for its position", "A", "PARAMETER.index(IT)", "`{IT}` is an item, where its position is needed.", f"^Name {RESULT}"),
    Rule(2.5, "a missing length", "A", "len(IT)", "`{IT}` is a sequence, where its length is needed.", f"^{IS_READ}Name in (Compare|BinOp|Call.args).*variable"),
    Rule(1, "wrong slice", "A[:B]", "A[B:] ; A[-B:] ; A[B]", "`{IT}` takes the items from the start up to position `{B}`."),
    Rule(1, "wrong slice", "A[B:]", "A[:B] ; A[-B:] ; A[B]", "`{IT}` takes the items from position `{B}` to the end."),
    Rule(1, "wrong slice", "A[B:C]", "A[B:] ; A[:C]", "`{IT}` leaves out the items before `{B}`, and those from `{C}` on."),
    Rule(2.5, "an item for a slice", "A[B]", "A[B:] ; A[:B]", "`{IT}` takes one item, where a stretch of them is needed."),
    Rule(1.5, "an item for a list", "A", "[IT]", "`{IT}` is used as it is, where a list that holds it is needed.", f"^{IS_READ}(Name|Subscript) in (AugAssign.value|BinOp|Assign.value)"),
    Rule(1.5, "wrong kind of sequence", "(A,)", "[A]", "`{IT}` is a tuple, where a list is needed."),
    Rule(1, "a missing first item", "[]", "[PARAMETER] ; [PARAMETER[0]]", "This list starts empty, so its first item, from `{CHOSEN}`, is missing.", "in Assign.value"),
    Rule(1.5, "repeats are kept", "sorted(A) ; [B for C in A]", "sorted(set(IT))", "`{IT}` can hold the same value several times.", needs="plt"),
    Rule(2, "loops over the wrong thing", "A", "range(len(IT)) ; range(IT) ; enumerate(IT) ; IT.items() ; IT[1:]", "The loop takes the items of `{IT}` as they are, and those are not what its body needs.", LOOPED_OVER),
    Rule(1.5, "changes what it loops over", "A", "IT[:]", "The loop runs over `{IT}` while that is being changed, so it misses items.", f"^Name {LOOPED_OVER}"),
    Rule(2, "positions for items", "range(len(A))", "A", "`{IT}` gives positions, where the items are needed."),
    # Conditions
    Rule(1.5, "condition reversed", "A", "not IT", "The condition `{IT}` is the wrong way round.", TEST),
    Rule(0.5, "condition reversed", "A in B", "A not in B", "The condition `{IT}` is the wrong way round."),
    Rule(0.5, "condition reversed", "A not in B", "A in B", "The condition `{IT}` is the wrong way round."),
    Rule(0.5, "wrong test", "A", "len(IT) ; IT is not None", "`{IT}` is tested on its own. Such a test counts 0 as false, and fails on an array.", r"^Name in (\w+\.test|BoolOp|UnaryOp)"),
    Rule(1, "wrong test for emptiness", "A == [] ; A == () ; A == None ; A is None", "len(A) == 0", "`{IT}` does not hold for every kind of empty sequence."),
    Rule(0, "a name in quotes", "A", "UNUSED", "In quotes, `{IT}` is a word, and not a variable.", "^Constant in Compare", like="^['\"]"),
    Rule(1, "a needless case", "A if B else C", "A ; C", "`{B}` treats some inputs differently, and they need no special case."),
    Rule(1, "a needless case", "A", "BODY ; ELSE", "This test treats some inputs differently, and they need no special case.", "^If "),
    Rule(2, "a needless loop", "A", "BODY", "`while` repeats a step that is needed only once.", "^While "),
    Rule(1, "a needless block", "A", "BODY", "`with` applies to all of its block, and some of that must not be under it.", "^With "),
    Rule(3, "a missing case", "A", "IT if IT < len(PARAMETER) else None", "`{IT}` is returned even where there is no answer.", f"^Name {RESULT}"),
    # Statements
    Rule(1, "old value overwritten", "A = B", "A += B", "`=` replaces what `{A}` held before, so that earlier value is lost."),
    Rule(2, "changes its input", "A += B", "A = A + B", IN_PLACE_FOR_NEW),
    Rule(2, "changes its input", "A -= B", "A = A - B", IN_PLACE_FOR_NEW),
    Rule(1.5, "wrong kind of assignment", "A += B ; A -= B", "A *= B", "This adds to `{A}` or subtracts from it, where it has to be multiplied."),
    Rule(1, "stores None", "A = B ; A += B", "B", "`{B}` changes things in place, and gives None.", like=IN_PLACE),
    Rule(0.5, "returns None", "return B", "B\nreturn VARIABLE", "`{B}` changes things in place, and gives None.", like=IN_PLACE),
    Rule(1.5, "a result is thrown away", "A", "VARIABLE = IT", "`{IT}` works something out, and nothing keeps the result.", "^Expr "),
    Rule(1.5, "no return", "A", "return IT", "`{IT}` works something out, but does not return it.", "^Expr .*last", like=r"^(?!print)"),
    Rule(0.5, "`==` for `=`", "A == B", "A = B", "`==` compares, and stores nothing.", "in Expr"),
    Rule(1.5, "never stored", "A = B", "IT\nCELL = A", "Only the local name `{A}` gets the new value. The caller's data stay as they were.", END),
    Rule(1.5, "never stored", "return A", "CELL = A", "`{A}` is returned, but never stored in the caller's data.", END),
    Rule(1, "no return", "A", "IT\nreturn VARIABLE ; IT\nreturn len(PARAMETER) ; IT\nreturn EMPTY", "The function can end after this without a `return`, and then gives None.", f"^(?!Return).*{END}"),
    Rule(2, "returns the wrong thing", "return A ; return", "return VARIABLE ; return len(PARAMETER) ; return EMPTY", "`{IT}` hands back something other than the result."),
    Rule(2.5, "no return", "break", "return VARIABLE", "`break` leaves the loop, where the function should return."),
    Rule(2.5, "returns too early", "return A", "break ; continue", "`{IT}` ends the whole function, so the rest of the loop never runs.", "in a loop"),
    Rule(2, "the loop goes on", "A", "IT\nbreak", "After this, the loop goes on, and should stop.", r"in If\.(body|orelse), statement.*last, in a loop"),
    Rule(1.5, "a loop stands still", "A", "IT\nVARIABLE += 1 ; IT\nVARIABLE -= 1", "Each round of this loop has to move `{CHOSEN}` one step on.", r"in While\.body.*last"),
    Rule(1.5, "a variable stands still", "A", "IT\nSTILL = VARIABLE ; IT\nSTILL = CELL", "`{CHOSEN}` keeps its first value all through the loop. It has to be moved on after this line.", "statement.*last, in a loop"),
    Rule(1.5, "empty input", "A", "if len(PARAMETER) == 0: return EMPTY\nIT", "Nothing before this deals with an empty `{CHOSEN}`.", START),
    Rule(2.5, "empty input", "A", "if len(VARIABLE) == 0: return EMPTY\nIT", "Nothing before this deals with an empty `{CHOSEN}`.", END),
    Rule(2, "no copy", "A", "PARAMETER = list(PARAMETER)\nIT ; PARAMETER = np.array(PARAMETER, dtype=float)\nIT", "`{CHOSEN}` is used just as it was passed in, where a copy of the right kind is needed.", START),
    Rule(3, "no starting value", "A", "VARIABLE = EMPTY\nIT", "`{CHOSEN}` can be used before it has a value.", START),
]
# fmt: on
