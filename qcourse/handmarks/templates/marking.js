"use strict";
// A "subject" is one student's answer or one item of a rubric. The page gives each its `value` in
// the gradebook and the ids of the versions `seen` there. The marker's own versions are `entries`.

const $ = (id) => document.getElementById(id);
const page = JSON.parse($("page").textContent);
const HOME = `qcourse/${page.course}/`; // shared by an assignment's pages, and by later ones
const PLACE = `qcourse-place/${page.course}/${page.marker}`;
const ITEM_KEYS = "123456789bdefghijlmnoq";
const NO_MARK = { ticks: {}, extra: null, comment: "" };
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const number = (value) => String(Math.round(value * 100) / 100);
const sum = (values) => values.reduce((a, b) => a + b, 0);

// What the marker has done

const entries = new Map();
let isKept = true; // whether the browser stores them
const keyOf = ({ cell, about }) => `${HOME}${cell}/${about}`;

function load() {
  try {
    for (const [key, text] of Object.entries(localStorage)) {
      if (key.startsWith(HOME)) entries.set(key, JSON.parse(text));
    }
    return localStorage.getItem(PLACE);
  } catch {
    isKept = false;
  }
}

function store(key, text) {
  try {
    try {
      localStorage.setItem(key, text);
    } catch {
      // It is full. Other assignments' marks that are in files can go.
      for (const [old, entry] of isKept ? Object.entries(localStorage) : []) {
        const isOthers = old.startsWith("qcourse/") && !old.startsWith(HOME);
        if (isOthers && JSON.parse(entry).saved) localStorage.removeItem(old);
      }
      localStorage.setItem(key, text);
    }
  } catch {
    isKept = false;
  }
}

function keep(entry) {
  entries.set(keyOf(entry), entry);
  store(keyOf(entry), JSON.stringify(entry));
}

function forget(key) {
  entries.delete(key);
  try {
    localStorage.removeItem(key);
  } catch {
    isKept = false;
  }
}

// Unless the gradebook has had it already, or it was for another answer.
function entryOf(subject) {
  const entry = entries.get(subject.key);
  const holds = entry && !subject.seen.includes(entry.id) && same(entry.given_for, subject.given_for);
  return holds ? entry : null;
}

const valueOf = (subject) => (entryOf(subject) ?? subject).value;

function put(subject, value) {
  const { cell, about, given_for, seen } = subject, old = entries.get(subject.key);
  const replaces = [...new Set([...seen, ...(old?.replaces ?? []), ...(old?.saved ? [old.id] : [])])];
  const isUndone = replaces.length === seen.length && !subject.offers?.length && same(value, subject.value);
  if (isUndone) return forget(subject.key);
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  keep({ cell, about, given_for, id, replaces, marker: page.marker, value, saved: false });
}

function save() {
  const all = [...entries.values()].map((entry) => ({ ...entry, saved: true }));
  const marks = all.filter((entry) => entry.given_for), items = all.filter((entry) => !entry.given_for);
  const saved = { qcourse_marks: page.format, assignment: page.assignment, marks, items };
  const text = JSON.stringify(saved);
  const name = `${page.assignment}-${page.marker}.json`;
  make("a", { href: URL.createObjectURL(new Blob([text], { type: "application/json" })), download: name }).click();
  all.forEach(keep);
  message = `All your marks are in ${name}, among your downloads. Give the newest such file to the instructor.`;
}

async function openFile(file) {
  try {
    const saved = JSON.parse(await file.text());
    if (saved.qcourse_marks !== page.format || saved.assignment !== page.assignment) throw Error();
    let rivals = 0;
    for (const entry of [...saved.marks, ...saved.items]) {
      const own = entries.get(keyOf(entry));
      if (!own || entry.replaces.includes(own.id)) keep({ ...entry, saved: true });
      else rivals += own.id !== entry.id && !own.replaces.includes(entry.id);
    }
    message = `Opened ${file.name}.${rivals ? ` Where both have a mark (${rivals}), this browser's stays.` : ""}`;
  } catch {
    message = `${file.name} is not a file of marks for ${page.assignment}.`;
  }
  rearrange();
}

// Marks

const markOf = (answer) => (answer.mark ??= valueOf(answer.members[0]) ?? NO_MARK);
const isScored = (mark) => mark.extra !== null || Object.keys(mark.ticks).length > 0;
const isMarked = (answer) => (answer.isMarked ??= isScored(markOf(answer)));
const gist = (mark) => JSON.stringify(mark && [Object.keys(mark.ticks).sort(), mark.extra, mark.comment]);

function ticked(part, ticks) {
  const points = Object.entries(ticks).map(([about, own]) => {
    const item = part.items.find((one) => one.about === about);
    return item ? valueOf(item) : own;
  });
  return points.length ? part.start + sum(points) : 0;
}

const scoreOf = (part, mark) => Math.max(0, Math.min(ticked(part, mark.ticks) + (mark.extra ?? 0), part.maximum));

function give(change) {
  const answer = answers[at], mark = { ...markOf(answer), ...change };
  for (const member of answer.members) put(member, isScored(mark) || mark.comment ? mark : null);
  answer.mark = answer.isMarked = null; // both are remembered, since each key counts the whole class
  lastMarked.set(answer.part, [answer, ...(lastMarked.get(answer.part) ?? []).filter((one) => one !== answer)].slice(0, 2));
}

function tick(about, points) {
  const mark = markOf(answers[at]), ticks = { ...mark.ticks, [about]: points };
  if (Object.hasOwn(mark.ticks, about)) delete ticks[about];
  const both = Object.keys(ticks).length && Object.keys(mark.ticks).length;
  give({ ticks, extra: both ? mark.extra : null }); // a whole score is no adjustment
}

function fullMarks() {
  const { part } = answers[at], earning = part.items.filter((item) => valueOf(item) > 0);
  const ticks = Object.fromEntries(earning.map((item) => [item.about, valueOf(item)]));
  const short = part.maximum - ticked(part, ticks);
  give({ ticks, extra: short > 1e-6 || !earning.length ? short : null });
}

function offersFor(answer) {
  const [member] = answer.members;
  if (isMarked(answer)) return [];
  const twin = answer.group.members.map(valueOf).find((mark) => mark && isScored(mark));
  return member.offers.length || !twin ? member.offers : [{ by: "an identical answer", value: twin }];
}

// The answers in order

let answers = [], at = 0, message = "", picked = -1, reusable = [], settling = null;
const lastMarked = new Map();

// Identical answers are one, as long as their marks are the same.
function arrange(key) {
  lastMarked.clear();
  answers = page.parts.flatMap((part) => part.answers.flatMap((group) => {
    const alike = new Map();
    for (const member of group.members) {
      const state = group.isApart ? member.key : gist(valueOf(member)) + (entryOf(member) ? "" : member.offers.map((offer) => gist(offer.value)));
      if (!alike.has(state)) alike.set(state, []);
      alike.get(state).push(member);
    }
    return [...alike.values()].map((members) => ({ part, group, members }));
  }));
  at = answers.findIndex((answer) => answer.members.some((member) => member.key === key));
  if (at < 0) at = Math.max(0, answers.findIndex((answer) => !isMarked(answer)));
}

function rearrange() {
  settling = null;
  arrange(answers[at]?.members[0].key);
  show();
}

function go(index) {
  at = Math.max(0, Math.min(index, answers.length - 1));
  store(PLACE, answers[at].members[0].key);
  $("work").focus();
  show();
  $("work").scrollTop = 0;
}

function next() {
  const after = answers.findIndex((answer, index) => index > at && !isMarked(answer));
  const index = after < 0 ? answers.findIndex((answer) => !isMarked(answer)) : after;
  if (index === at) message = "This is the last unmarked answer. Press 0 if it earns nothing.";
  else if (index >= 0 && after < 0) message = "Back to an answer that you passed over.";
  go(index < 0 ? at + 1 : index);
}

function goToPart(part) {
  const first = answers.findIndex((answer) => answer.part === part && !isMarked(answer));
  if (part) go(first < 0 ? answers.findIndex((answer) => answer.part === part) : first);
}

// What is shown

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// All HTML in the page's data was sanitised as it was written.
function fromHtml(innerHTML) {
  const { content } = make("template", { innerHTML });
  for (const image of content.querySelectorAll("img[src^='#']")) {
    image.src = $(image.getAttribute("src").slice(1)).textContent;
  }
  return make("div", {}, content);
}

const act = (action) => (event) => {
  message = "";
  action(event);
  update();
};
const button = (action, ...children) => make("button", { onclick: act(action) }, ...children);

function itemRow(item, index) {
  const toggle = button(() => tick(item.about, valueOf(item)), make("kbd", {}, ITEM_KEYS[index] ?? "·"), fromHtml(item.html));
  if (item.wishes?.length) toggle.lastChild.append(make("small", { className: "bad" }, item.wishes.join(", ")));
  const points = make("input", { type: "number", step: "any", required: true, disabled: !item.key, value: valueOf(item) });
  points.ariaLabel = points.title = "This item's points, for every answer";
  points.oninput = act(() => points.validity.valid && put(item, points.valueAsNumber));
  points.onblur = () => (points.value = valueOf(item));
  return make("div", { className: "row", item }, toggle, points);
}

let shownPart;

function show() {
  if (answers.length) {
    const { part, group, members } = answers[at];
    if (shownPart !== part) {
      $("prompt").replaceChildren(fromHtml(part.prompt));
      $("model").replaceChildren(fromHtml(part.model || "The notebook has none."));
      for (const id of ["guide", "prompt", "model"]) $(id).scrollTop = 0;
      shownPart = part;
    }
    const gone = Object.entries(markOf(answers[at]).ticks)
      .filter(([about]) => !part.items.some((item) => item.about === about))
      .map(([about, value]) => ({ about, value, html: make("p", {}, `${about} (no longer in the rubric)`).outerHTML }));
    $("items").replaceChildren(...[...part.items, ...gone].map(itemRow));
    $("texts").replaceChildren(...group.texts.map(fromHtml));
    const others = [...new Set(members.flatMap((member) => member.others))];
    $("others").replaceChildren(...others.map(fromHtml));
    $("others").parentElement.hidden = !others.length;
    $("apart").hidden = members.length < 2;
    picked = -1;
  }
  update();
}

function update() {
  const done = answers.filter(isMarked).length;
  let unsaved = 0;
  for (const entry of entries.values()) unsaved += !entry.saved;
  $("unsaved").textContent = unsaved ? `Save: ${unsaved} not in a file yet` : "Nothing unsaved";
  $("save").className = unsaved ? "bad" : "soft";
  document.title = `${unsaved ? "● " : ""}Marking ${page.assignment}`;
  $("progress").firstChild.style.width = `${(100 * done) / (answers.length || 1)}%`;
  const finished = done === answers.length && `Every answer is marked.${unsaved ? " Now save the marks to a file." : ""}`;
  const warning = !isKept && "This browser cannot keep your marks. Save them to a file before you close or reload the page.";
  const said = warning || message || (answers.length ? finished : "Nothing on this page needs a marker.");
  Object.assign($("message"), { textContent: said, hidden: !said, className: warning ? "bad" : "" });
  if (answers.length) updateAnswer(answers[at]);
}

function updateAnswer(answer) {
  const { part, members } = answer, mark = markOf(answer), own = answers.filter((one) => one.part === part);
  [...$("parts").children].forEach((tab, index) => {
    const its = answers.filter((one) => one.part === page.parts[index]);
    tab.lastChild.textContent = ` ${its.filter(isMarked).length}/${its.length}`;
    tab.ariaCurrent = page.parts[index] === part;
  });
  const shared = members.length > 1 ? ` · the same from ${members.length} students` : "";
  $("place").textContent = `Answer ${own.indexOf(answer) + 1} of ${own.length}${shared}`;
  $("score").textContent = `${isScored(mark) ? number(scoreOf(part, mark)) : "–"} / ${number(part.maximum)}`;
  $("state").textContent = entryOf(members[0])?.saved === false ? "not in a file yet" : isScored(mark) ? "saved" : "unmarked";
  $("state").className = entryOf(members[0])?.saved === false ? "bad" : "soft";
  for (const row of $("items").children) row.firstChild.ariaPressed = Object.hasOwn(mark.ticks, row.item.about);

  const items = ticked(part, mark.ticks);
  $("extra-name").textContent = Object.keys(mark.ticks).length ? "Points beside the items" : "Score";
  Object.assign($("extra"), { min: Math.min(0, -items), max: Math.max(0, part.maximum - items) });
  for (const name of ["extra", "comment"]) if (document.activeElement !== $(name)) $(name).value = mark[name] ?? "";
  updateNotices(answer);
  if (picked < 0) reusable = earlierComments(own.filter((one) => one !== answer), document.activeElement === $("comment") ? mark.comment : "");
  $("reuse").replaceChildren(...reusable.map((comment, index) => Object.assign(
    button(() => give({ comment }), comment), { title: comment, ariaCurrent: index === picked, tabIndex: -1 })));
}

function updateNotices(answer) {
  const [member] = answer.members, offers = offersFor(answer), notices = [];
  const told = (mark) => `${isScored(mark) ? number(scoreOf(answer.part, mark)) : "no score"}${mark.comment && `, “${mark.comment}”`}`;
  if (answer.group.notice) notices.push([fromHtml(answer.group.notice)]);
  if (offers.length) {
    const choices = offers.map(({ by, value }, index) => button(() => give(value), index ? "" : make("kbd", {}, "K"), ` Keep ${told(value)}, from ${by}`));
    notices.push([member.why ?? "", ...choices]);
  }
  if (member.value && entryOf(member) && gist(member.value) !== gist(valueOf(member))) {
    notices.push([`The gradebook has ${told(member.value)}.`]);
  }
  $("notices").replaceChildren(...notices.map((children) => make("div", { className: "notice" }, ...children)));
}

// The commonest first, of those that hold every word typed so far.
function earlierComments(others, typed) {
  const uses = new Map(), words = typed.toLowerCase().split(/\s+/);
  for (const { comment } of others.map(markOf)) if (comment) uses.set(comment, (uses.get(comment) ?? 0) + 1);
  const fitting = [...uses.keys()].filter((comment) => words.every((word) => comment.toLowerCase().includes(word)));
  return fitting.sort((a, b) => uses.get(b) - uses.get(a)).slice(0, 8);
}

// Keys and buttons

function edit(field) {
  field.focus();
  if (field === $("extra")) field.select();
}

function pick(step) {
  picked = Math.max(0, Math.min(picked + step, reusable.length - 1));
  give({ comment: ($("comment").value = reusable[picked]) });
}

function repeat() {
  const last = lastMarked.get(answers[at].part)?.find((answer) => answer !== answers[at]) ?? answers[at - 1];
  if (last?.part === answers[at].part && isMarked(last)) give(markOf(last));
}

function apart() {
  answers[at].group.isApart = true;
  rearrange();
}

const partBeside = (step) => page.parts[page.parts.indexOf(answers[at].part) + step];
const BUTTONS = {
  next, repeat, apart, save,
  all: fullMarks,
  none: () => give({ ticks: {}, extra: 0 }),
  back: () => go(at - 1),
  forward: () => go(at + 1),
  help: () => $("keys").showModal(),
  open: () => $("file").click(),
};
const KEYS = {
  enter: next, r: repeat, u: apart, s: save, a: fullMarks,
  0: BUTTONS.none, arrowleft: BUTTONS.back, arrowright: BUTTONS.forward, "?": BUTTONS.help,
  "[": () => goToPart(partBeside(-1)),
  "]": () => goToPart(partBeside(1)),
  c: () => edit($("comment")),
  p: () => edit($("extra")),
  k: () => offersFor(answers[at]).slice(0, 1).forEach((offer) => give(offer.value)),
  x: () => give(NO_MARK),
};

function actionInField(event, key) {
  const field = event.target, leave = () => $("work").focus();
  if (key === "escape") return leave;
  if (key === "enter" && !event.shiftKey) {
    return !field.validity.valid ? () => field.reportValidity() : field.id ? next : leave;
  }
  if (field === $("extra") && /^[a-z]$/.test(key)) return () => (leave(), KEYS[key]?.());
  const isAtEnd = field.selectionStart === field.value.length;
  if (field === $("comment") && reusable.length && isAtEnd && key === "arrowdown") return () => pick(1);
  if (field === $("comment") && picked >= 0 && key === "arrowup") return () => pick(-1);
}

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "s" && save;
  if (event.altKey || event.isComposing || $("keys").open || !answers.length) return;
  if (event.target.matches("input, textarea")) return actionInField(event, key);
  if (event.target.matches("button, summary") && key === "enter") return;
  if (event.repeat && !key.startsWith("arrow")) return () => {};
  // On some keyboards the digits need Shift.
  const typed = (!KEYS[key] && /^Digit(\d)$/.exec(event.code)?.[1]) || key;
  if (!answers[at].part.items.length && /^[\d.]$/.test(typed)) return void edit($("extra"));
  const row = typed.length === 1 && $("items").children[ITEM_KEYS.indexOf(typed)];
  return row ? () => tick(row.item.about, valueOf(row.item)) : KEYS[typed];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    act(action)(event);
  }
});
// After a click, Enter must still move on, and not press that button again.
addEventListener("mousedown", (event) => {
  if (event.target.closest?.("button")) {
    event.preventDefault();
    $("work").focus({ preventScroll: true });
  }
});
addEventListener("beforeunload", (event) => {
  if (!isKept && [...entries.values()].some((entry) => !entry.saved)) event.preventDefault();
});
// Another tab has marked something.
addEventListener("storage", ({ key, newValue }) => {
  if (!key?.startsWith(HOME)) return;
  if (newValue) entries.set(key, JSON.parse(newValue));
  else entries.delete(key);
  settling ??= setTimeout(rearrange, 100);
});
for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = act(action);
$("file").onchange = async ({ target }) => {
  for (const file of target.files) await openFile(file);
  target.value = "";
};
$("comment").oninput = act(({ target }) => ((picked = -1), give({ comment: target.value.trim() })));
$("extra").oninput = act(({ target }) => give({ extra: target.validity.valid && target.value ? target.valueAsNumber : null }));

for (const part of page.parts) {
  for (const subject of [...part.items, ...part.answers.flatMap((group) => group.members)]) {
    subject.cell = part.cell;
    subject.key = keyOf(subject);
  }
  $("parts").append(button(() => goToPart(part), part.title, make("small", { className: "soft" })));
}
arrange(load());
document.querySelector("main").hidden = !answers.length;
if (answers.length) go(at);
else update();
