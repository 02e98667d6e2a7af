"use strict";
// A "subject" is one student's answer or one item of a rubric. The page gives each its `value` in
// the gradebook, the ids of the versions `seen` there, and what a mark would be `given_for`. The
// marker's own versions are `entries`. handmarks/take_in.py reads the file that they are saved to.

const $ = (id) => document.getElementById(id);
const page = JSON.parse($("page").textContent);
const HOME = `qcourse/${page.course}/`; // shared by an assignment's pages, and by later ones
const PLACE = `qcourse-place/${page.course}/${location.pathname}`, NAME = "qcourse-name";
const ITEM_KEYS = "123456789bdefghijlmnoq";
const NO_MARK = { ticks: {}, partial: {}, extra: null, comment: "" };
const number = (value) => String(Math.round(value * 100) / 100);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const whole = (mark) => ({ ...NO_MARK, ...mark }); // the page and its files leave out what is empty

// What the marker has done

const entries = new Map();
let isKept = true; // whether the browser stores them
const keyOf = ({ cell, about }) => `${HOME}${cell}/${about}`;
const isItem = (entry) => typeof entry.value === "number";

function load() {
  try {
    for (const [key, text] of Object.entries(localStorage)) {
      if (key.startsWith(HOME)) entries.set(key, JSON.parse(text));
    }
    $("name").value = localStorage.getItem(NAME) ?? "";
    return localStorage.getItem(PLACE);
  } catch {
    isKept = false;
  }
}

function store(key, text) {
  try {
    try {
      if (text === undefined) localStorage.removeItem(key);
      else localStorage.setItem(key, text);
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

// Without an entry, the key is forgotten.
function keep(key, entry) {
  if (entry) entries.set(key, entry);
  else entries.delete(key);
  store(key, JSON.stringify(entry));
}

// The marker's version, unless the gradebook has had it already.
function ownEntry(subject) {
  const entry = entries.get(subject.key);
  return entry && !subject.seen.includes(entry.id) ? entry : null;
}

// The same, if it was given for what the page shows. The last part of that only names the files.
function entryOf(subject) {
  const entry = ownEntry(subject);
  return (entry?.given_for ?? []).slice(0, 5).every((part, at) => part === subject.given_for[at]) ? entry : null;
}

const valueOf = (subject) => (entryOf(subject) ?? subject).value;

function put(subject, value) {
  const { cell, about, given_for, seen } = subject, old = entries.get(subject.key);
  const replaces = [...new Set([...seen, ...(old?.replaces ?? []), ...(old?.saved ? [old.id] : [])])];
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  keep(subject.key, { cell, about, given_for, id, replaces, value, saved: false });
}

// Each step has the subjects that it changed, with their entries and values before.
const steps = [];

function remember(subjects, typedIn) {
  const last = steps.at(-1);
  if (typedIn && last?.typedIn === typedIn && last.subjects === subjects) return; // one comment is one step
  steps.push({ subjects, typedIn, before: subjects.map((one) => [entries.get(one.key), valueOf(one)]) });
}

function undo() {
  const step = steps.pop();
  if (!step) return;
  step.subjects.forEach((subject, index) => {
    const [entry, value] = step.before[index];
    // What is in a file can only be replaced, since the instructor may have that file.
    if (step.isInFile) put(subject, value);
    else keep(subject.key, entry);
  });
  problem = "";
  arrange(step.subjects[0].offers ? step.subjects[0].key : answers[at].members[0].key);
  go(at);
  message = step.subjects[0].offers ? "Your last change, to this answer, is undone." : "Your change to the rubric is undone.";
}

function save() {
  const marker = $("name").value.trim();
  if (!marker) {
    message = "Type your name at the top, and then save. It tells the instructor whose marks these are.";
    return $("name").focus();
  }
  const all = [...entries.values()].map((entry) => ({ marker, ...entry, saved: true }));
  const marks = all.filter((entry) => !isItem(entry)), items = all.filter(isItem);
  const text = JSON.stringify(
    { qcourse_marks: page.format, assignment: page.assignment, course: page.course, marks, items },
    (_, value) => (typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "?") : value));
  const time = new Date().toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
  const name = `${page.assignment}-${marker.replace(/[^\p{L}\p{N}]+/gu, "-")}-${time}.json`;
  make("a", { href: URL.createObjectURL(new Blob([text], { type: "application/json" })), download: name }).click();
  for (const entry of all) keep(keyOf(entry), entry);
  for (const step of steps) Object.assign(step, { isInFile: true, typedIn: null });
  message = `Saved ${marks.length} marks to ${name}, among your downloads. Give the instructor every file that you save.`;
}

async function openFile(file) {
  try {
    const saved = JSON.parse(await file.text());
    const isOurs = saved.assignment === page.assignment && (saved.course ?? page.course) === page.course;
    if (!(saved.qcourse_marks <= page.format && isOurs)) throw Error();
    let rivals = 0;
    for (const entry of [...saved.marks, ...saved.items]) {
      const own = entries.get(keyOf(entry));
      if (!own || entry.replaces.includes(own.id)) keep(keyOf(entry), { ...entry, saved: true });
      else rivals += own.id !== entry.id && !own.replaces.includes(entry.id);
    }
    steps.length = 0;
    message = `Opened ${file.name}.${rivals ? ` Where both have a mark (${rivals}), this browser's stays.` : ""}`;
  } catch {
    message = `${file.name} is not a file of marks for this course's ${page.assignment}.`;
  }
  rearrange();
}

// Marks

const markOf = (answer) => (answer.mark ??= whole(valueOf(answer.members[0])));
const hasTicks = (mark) => Object.keys(mark.ticks).length > 0;
const isScored = (mark) => mark.extra !== null || hasTicks(mark);
const isMarked = (answer) => (answer.isMarked ??= isScored(markOf(answer)));
const gist = (mark) => JSON.stringify([Object.keys(mark.ticks).sort(), mark.partial, mark.extra, mark.comment]);

function ticked(part, mark) {
  const points = Object.entries(mark.ticks).map(([about, then]) => {
    const item = part.items.find((one) => one.about === about);
    return Object.hasOwn(mark.partial, about) ? mark.partial[about] : item ? valueOf(item) : then;
  });
  return points.length ? part.start + sum(points) : 0;
}

const scoreOf = (part, mark) => Math.max(0, Math.min(ticked(part, mark) + (mark.extra ?? 0), part.maximum));

function offersFor(answer) {
  if (isMarked(answer)) return [];
  const [member] = answer.members, own = ownEntry(member);
  const offers = own?.value && !entryOf(member) ? [{ by: "you, before this page changed", value: own.value, isEarlier: true }, ...member.offers] : member.offers;
  const twin = answer.group.members.map(valueOf).map(whole).find(isScored);
  return (offers.length || !twin ? offers : [{ by: "an identical answer", value: twin }])
    .map((offer) => ({ ...offer, value: whole(offer.value) }));
}

// What the controls show: the mark, or else the one offered mark with ticks, to go on from.
function draftOf(answer) {
  const offers = offersFor(answer).filter((offer) => isScored(offer.value));
  const isDraft = offers.length === 1 && hasTicks(offers[0].value) && !entryOf(answer.members[0]);
  return isDraft ? offers[0].value : markOf(answer);
}

function give(change, { base = draftOf(answers[at]), answer = answers[at], typedIn } = {}) {
  const { ticks, partial, extra, comment } = { ...base, ...change };
  remember(answer.members, typedIn);
  for (const member of answer.members) put(member, { ticks, partial, extra, comment });
  answer.mark = answer.isMarked = null; // both are remembered, since each key counts the whole class
  problem = "";
  lastMarked.set(answer.part, [answer, ...(lastMarked.get(answer.part) ?? []).filter((one) => one !== answer)].slice(0, 2));
}

// A whole new mark does not take along the comment of one that is only offered.
const giveAfresh = (change) => give({ ticks: {}, partial: {}, ...change }, { base: markOf(answers[at]) });

// Without `points`, this ticks or unticks the item.
function tick(item, points) {
  const mark = draftOf(answers[at]), ticks = { ...mark.ticks, [item.about]: valueOf(item) }, partial = { ...mark.partial };
  delete partial[item.about];
  if (points === undefined ? Object.hasOwn(mark.ticks, item.about) : !points) delete ticks[item.about];
  else if (points !== undefined && points !== valueOf(item)) partial[item.about] = points;
  // A whole score is no adjustment. And 0 for the only item is a mark, which unticking it is not.
  const extra = hasTicks({ ticks }) ? (hasTicks(mark) ? mark.extra : null) : points === 0 ? answers[at].part.start : null;
  give({ ticks, partial, extra });
}

function fullMarks() {
  const { part } = answers[at], earning = part.items.filter((item) => valueOf(item) > 0);
  const ticks = Object.fromEntries(earning.map((item) => [item.about, valueOf(item)]));
  const short = part.maximum - ticked(part, whole({ ticks }));
  giveAfresh({ ticks, extra: short > 1e-6 || !earning.length ? short : null });
}

// The answers whose one offered mark was given for that very answer, as after a change of the rubric.
const stillFitting = (part) => answers.filter((one) => {
  const offers = one.part === part && one.members[0].offers.length ? offersFor(one) : [];
  return offers.length === 1 && !offers[0].isEarlier;
});

function keepAll(fitting) {
  const from = steps.length;
  for (const answer of fitting) give(offersFor(answer)[0].value, { answer });
  const own = steps.splice(from);
  steps.push({ subjects: own.flatMap((step) => step.subjects), before: own.flatMap((step) => step.before) });
}

// The answers in order

let answers = [], at = 0, picked = -1, reusable = [], settling = null;
let message = "", problem = ""; // a problem is shown until the next change of a mark
const lastMarked = new Map();

// Identical answers are one, as long as their marks are the same.
function arrange(key) {
  lastMarked.clear();
  answers = page.parts.flatMap((part) => part.answers.flatMap((group) => {
    const alike = new Map();
    for (const member of group.members) {
      const marks = [valueOf(member), ...(entryOf(member) ? [] : [ownEntry(member), ...member.offers].map((one) => one?.value))];
      const state = group.isApart ? member.key : marks.map(whole).map(gist).join();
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
  $("work").focus(); // first, so that a number which was being typed goes to its own answer
  at = Math.max(0, Math.min(index, answers.length - 1));
  store(PLACE, answers[at].members[0].key);
  show();
  $("work").scrollTop = 0;
}

function next() {
  const after = answers.findIndex((answer, index) => index > at && !isMarked(answer));
  const index = after < 0 ? answers.findIndex((answer) => !isMarked(answer)) : after;
  if (index === at) message = "This is the last unmarked answer. Press Zero if it earns nothing.";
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
    image.title = "Click to enlarge";
  }
  for (const link of content.querySelectorAll("a")) link.target = "_blank";
  return make("div", {}, content);
}

const numbered = (numbers) => numbers.map((index) => fromHtml(page.texts[index]));
const act = (action) => (event) => {
  message = "";
  action(event);
  update();
};
const button = (action, ...children) => make("button", { onclick: act(action) }, ...children);

// A number counts when its box is left. One that is out of range changes nothing.
function takeNumber(box, action) {
  if (box.validity.valid) return action(box.value ? box.valueAsNumber : null);
  const typed = box.validity.badInput ? "That is no number" : `${box.value} is not from ${number(box.min)} to ${number(box.max)}`;
  problem = `${typed}, so the mark was not changed.`;
}

function itemRow(item, index) {
  const toggle = button(() => tick(item), make("kbd", {}, ITEM_KEYS[index] ?? "·"), fromHtml(item.html)), most = valueOf(item);
  const box = make("input", { type: "number", step: "any", min: Math.min(0, most), max: Math.max(0, most), placeholder: "0" });
  box.ariaLabel = box.title = "This answer's points for this item";
  box.onchange = act(() => takeNumber(box, (points) => tick(item, points ?? 0)));
  return make("div", { className: "row", item, box }, toggle, make("label", {}, box, ` of ${number(most)}`));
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
    const everTicked = Object.assign({}, ...[markOf(answers[at]), ...offersFor(answers[at]).map((offer) => offer.value)].map((mark) => mark.ticks));
    const gone = Object.entries(everTicked)
      .filter(([about]) => !part.items.some((item) => item.about === about))
      .map(([about, value]) => ({ about, value, html: make("p", {}, `${about} (no longer in the rubric)`).outerHTML }));
    $("items").replaceChildren(...[...part.items, ...gone].map(itemRow));
    for (const id of ["texts", "others", "results"]) $(id).replaceChildren(...numbered(group[id]));
    for (const id of ["others", "results"]) $(id).parentElement.hidden = !group[id].length;
    $("apart").hidden = members.length < 2;
    $("reprice").hidden = !part.items.length;
    picked = -1;
  }
  update();
}

function update() {
  const done = answers.filter(isMarked).length;
  let unsaved = 0;
  for (const entry of entries.values()) unsaved += !entry.saved;
  $("unsaved").textContent = unsaved ? `(${unsaved} unsaved)` : "";
  $("save").className = unsaved ? "bad" : "";
  $("undo").disabled = !steps.length;
  document.title = `${unsaved ? "● " : ""}Marking ${page.assignment}`;
  $("progress").firstChild.style.width = `${(100 * done) / (answers.length || 1)}%`;
  const finished = done === answers.length && `Every answer is marked.${unsaved ? " Now save the marks to a file." : ""}`;
  const welcome = !$("name").value && !entries.size && "Type your name above. To go on from marks that you saved before, open their file.";
  const warning = problem || (!isKept && "This browser cannot keep your marks. Save them to a file before you close or reload the page.");
  const said = [warning, message].filter(Boolean).join(" ") || (answers.length ? finished || welcome : "Nothing on this page needs a marker.");
  Object.assign($("message"), { textContent: said || "", className: warning ? "bad" : "" });
  if (answers.length) updateAnswer(answers[at]);
}

function updateAnswer(answer) {
  const { part, members } = answer, mark = markOf(answer), draft = draftOf(answer), own = answers.filter((one) => one.part === part);
  [...$("parts").children].forEach((tab, index) => {
    const its = answers.filter((one) => one.part === page.parts[index]);
    tab.lastChild.textContent = ` ${its.filter(isMarked).length}/${its.length}`;
    tab.setAttribute("aria-current", page.parts[index] === part);
  });
  const shared = members.length > 1 ? ` · the same from ${members.length} students` : "";
  $("place").textContent = `Answer ${own.indexOf(answer) + 1} of ${own.length}${shared}`;
  $("score").textContent = `${isScored(mark) ? number(scoreOf(part, mark)) : "–"} / ${number(part.maximum)}`;
  const isUnsaved = entryOf(members[0])?.saved === false;
  $("state").textContent = draft !== mark ? "offered, not given" : !isScored(mark) ? "unmarked" : isUnsaved ? "not in a file yet" : "saved";
  $("state").className = isUnsaved ? "bad" : "soft";
  $("marks").className = draft !== mark ? "offered" : "";
  for (const { item, box, firstChild } of $("items").children) {
    const isTicked = Object.hasOwn(draft.ticks, item.about);
    firstChild.setAttribute("aria-pressed", isTicked);
    box.value = !isTicked ? "" : Object.hasOwn(draft.partial, item.about) ? draft.partial[item.about] : valueOf(item);
  }
  const items = ticked(part, draft);
  $("extra-name").textContent = hasTicks(draft) ? "Points beside the items" : "Score";
  Object.assign($("extra"), { min: Math.min(0, -items), max: Math.max(0, part.maximum - items), value: draft.extra ?? "" });
  if (document.activeElement !== $("comment")) $("comment").value = draft.comment;
  updateNotices(answer);
  if (picked < 0) reusable = earlierComments(own.filter((one) => one !== answer), document.activeElement === $("comment") ? mark.comment : "");
  $("reuse").replaceChildren(...reusable.map((comment, index) => {
    const choice = Object.assign(button(() => give({ comment }), comment), { title: comment, tabIndex: -1 });
    choice.setAttribute("aria-current", index === picked);
    return choice;
  }));
}

function updateNotices(answer) {
  const { part, members: [member] } = answer, offers = offersFor(answer), notices = [];
  const told = (mark) => [isScored(mark) && number(scoreOf(part, mark)), mark.comment && `“${mark.comment}”`].filter(Boolean).join(", ");
  if (answer.group.notice) notices.push([fromHtml(answer.group.notice)]);
  if (offers.length) {
    const choices = offers.map(({ by, value }, index) => button(
      () => give({ ...value, comment: value.comment || markOf(answer).comment }), `Keep ${told(value)}, from ${by} `, index ? "" : make("kbd", {}, "K")));
    const fitting = stillFitting(part);
    if (fitting.length > 1 && fitting.includes(answer)) {
      choices.push(button(() => keepAll(fitting), `Keep the offered marks of all ${fitting.length} unchanged answers`));
    }
    notices.push([member.why && `This waits because ${member.why}.`, ...choices]);
  }
  if (isScored(whole(member.value)) && gist(whole(member.value)) !== gist(markOf(answer))) {
    notices.push([`The gradebook has ${told(whole(member.value))}.`]);
  }
  if (part.items.some((item) => item.wishes.length > 1 && !entryOf(item))) {
    notices.push(["Markers disagree on the points of an item.", button(showRubric, "Settle it")]);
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

// Dialogs

function showNotebook() {
  const { members } = answers[at];
  $("notebook").replaceChildren(...members.map((member, index) => {
    const title = members.length > 1 ? `Student ${index + 1} of ${members.length}` : "What this student added to the notebook";
    const details = make("details", {}, make("summary", {}, title));
    details.ontoggle = () => details.children.length < 2 && details.append(...numbered(page.notebooks[member.about]));
    return Object.assign(details, { open: !index });
  }));
  $("reading").showModal();
  $("reading").scrollTop = 0;
}

function showRubric() {
  const { part } = answers[at];
  $("prices").replaceChildren(...part.items.map((item) => {
    const box = make("input", { type: "number", step: "any", required: true, min: -part.maximum, max: part.maximum, value: valueOf(item) });
    const wording = fromHtml(item.html);
    wording.append(make("small", { className: "soft" }, item.wishes.join("; ")));
    return make("label", { className: "row", item, box }, wording, box);
  }));
  $("refusal").textContent = "";
  $("rubric").showModal();
}

function changeRubric() {
  const rows = [...$("prices").children];
  if (!rows.every(({ box }) => box.validity.valid)) {
    return void ($("refusal").textContent = `No item can be worth more than the question's ${number(answers[at].part.maximum)}, or be left empty.`);
  }
  const changed = rows.filter(({ item, box }) => box.valueAsNumber !== valueOf(item) || item.wishes.length > 1);
  if (changed.length) remember(changed.map(({ item }) => item));
  for (const { item, box } of changed) put(item, box.valueAsNumber);
  $("rubric").close();
  go(at);
}

// Keys and buttons

function pick(step) {
  picked = Math.max(0, Math.min(picked + step, reusable.length - 1));
  give({ comment: ($("comment").value = reusable[picked]) }, { typedIn: $("comment") });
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
  next, repeat, apart, save, undo,
  all: fullMarks,
  none: () => giveAfresh({ extra: 0 }),
  clear: () => give(NO_MARK),
  back: () => go(at - 1),
  forward: () => go(at + 1),
  whole: showNotebook,
  reprice: showRubric,
  apply: changeRubric,
  cancel: () => $("rubric").close(),
  help: () => $("keys").showModal(),
  open: () => $("file").click(),
};
const KEYS = {
  enter: next, r: repeat, u: apart, s: save, a: fullMarks, z: undo, w: showNotebook,
  0: BUTTONS.none, x: BUTTONS.clear, arrowleft: BUTTONS.back, arrowright: BUTTONS.forward, "?": BUTTONS.help,
  "[": () => goToPart(partBeside(-1)),
  "]": () => goToPart(partBeside(1)),
  c: () => $("comment").focus(),
  p: () => $("extra").focus(),
  k: () => $("notices").querySelector("button:has(kbd)")?.click(),
};
const leave = () => $("work").focus({ preventScroll: true });

// Enter starts a line in a comment, so that what is typed next can never act as keys.
function actionInBox(event, key) {
  const box = event.target;
  if (key === "escape" || (key === "enter" && box === $("name"))) return leave;
  if (box === $("comment")) {
    if (reusable.length && box.selectionStart === box.value.length && key === "arrowdown") return () => pick(1);
    if (picked >= 0 && key === "arrowup") return () => pick(-1);
  } else if (box.type === "number" && /^(enter|[a-z])$/.test(key)) {
    return () => {
      const goesOn = box.validity.valid && box === $("extra");
      leave();
      if (goesOn) KEYS[key]?.();
    };
  }
}

function actionFor(event) {
  const key = event.key.toLowerCase(), isInBox = event.target.matches("input, textarea");
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  if (event.ctrlKey || event.metaKey) {
    return { s: () => (leave(), save()), enter: answers.length && next, z: !isInBox && undo }[key];
  }
  if (event.altKey || !answers.length) return;
  if (isInBox) return actionInBox(event, key);
  if (event.target.matches("button, a") && key === "enter") return;
  if (event.repeat && !key.startsWith("arrow")) return () => {};
  // On some keyboards the digits need Shift.
  const typed = (!KEYS[key] && /^Digit(\d)$/.exec(event.code)?.[1]) || key;
  if (!answers[at].part.items.length && /^[\d.]$/.test(typed)) return void $("extra").focus();
  const row = typed.length === 1 && $("items").children[ITEM_KEYS.indexOf(typed)];
  return row ? () => tick(row.item) : KEYS[typed];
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
  if (event.target.closest?.("button") && !event.target.closest("dialog")) {
    event.preventDefault();
    leave();
  }
});
// What is typed in a number's box takes the place of the number.
addEventListener("focusin", ({ target }) => target.type === "number" && target.select());
addEventListener("click", ({ target }) => {
  if (!target.matches?.("img")) return;
  if ($("large").open) return $("large").close();
  $("large").querySelector("img").src = target.src;
  $("large").showModal();
});
addEventListener("beforeunload", (event) => {
  leave();
  if (!isKept && [...entries.values()].some((entry) => !entry.saved)) event.preventDefault();
});
// Another tab has marked something.
addEventListener("storage", ({ key, newValue }) => {
  if (!key?.startsWith(HOME)) return;
  if (newValue) entries.set(key, JSON.parse(newValue));
  else entries.delete(key);
  steps.length = 0;
  settling ??= setTimeout(rearrange, 100);
});
for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = act(action);
$("file").onchange = async ({ target }) => {
  for (const file of target.files) await openFile(file);
  target.value = "";
};
$("name").oninput = ({ target }) => store(NAME, target.value);
$("comment").oninput = act(({ target }) => ((picked = -1), give({ comment: target.value.trim() }, { typedIn: target })));
$("extra").onchange = act(({ target }) => takeNumber(target, (extra) => give({ extra })));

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
