// The buttons and the note of a pair. A second click on a button changes nothing.

const NOTE_PAUSE = 1000; // milliseconds without typing after which a note is saved

/** `showState` is given the pair as it is after each change. */
function pairControls(pair, showState) {
  const ids = [pair.a.id, pair.b.id];
  const [status, failure] = [h("span.quiet.status", { role: "status" }), h("div")];
  const label = t("A note, if you like");
  const note = h("input.note", { type: "text", placeholder: label, "aria-label": label });
  let action, savedNote, timer;
  let pending = 0;

  function control(element, key, onshortcut) {
    element.setAttribute("aria-keyshortcuts", key);
    element.addEventListener("shortcut", onshortcut);
    return element;
  }

  function choice(value, key) {
    const made = button(decisionName(value), ({ pointerType }) => {
      decide(value);
      // What is typed next is a note. On a phone, a keyboard would cover the pair.
      if (pointerType !== "touch") note.focus({ preventScroll: true });
    });
    made.value = value;
    return control(made, key, () => decide(value));
  }

  const buttons = [choice("merge", "s"), choice("separate", "d")];
  const withdraw = () => decide(undefined);
  const undo = control(button(t("Undo"), withdraw, ".undo"), "u", withdraw);
  const decided = h("div.decided", control(note, "n", () => note.focus()), undo);

  function show() {
    for (const one of buttons) one.setAttribute("aria-pressed", one.value === action);
    if (!action && decided.contains(document.activeElement)) leaveNote();
    decided.hidden = !action;
  }

  function decide(chosen) {
    if (chosen === action) return;
    [action, savedNote, note.value] = [chosen, "", ""];
    show();
    send(action ? decisions.make(action, ids) : decisions.undo(ids));
  }

  function saveNote() {
    clearTimeout(timer);
    if (!action || note.value === savedNote) return;
    savedNote = note.value;
    send(decisions.make(action, ids, savedNote));
  }

  async function send(change) {
    pending += 1;
    fill(status, t("Saving…")).setAttribute("aria-busy", true);
    fill(failure);
    await change.catch((error) => fill(failure, errorNotice(error)));
    const now = pending === 1 && (await source.pair(...ids).catch(() => null));
    pending -= 1;
    if (now) showState(now);
    follow();
  }

  /** Shows what the index holds, unless a change of ours is on its way there. */
  function follow() {
    if (pending) return;
    const stored = decisions.on(ids);
    const isBeingWritten = stored && stored.action === action && note.value !== savedNote;
    [action, savedNote] = [stored?.action, stored?.note ?? ""];
    if (!isBeingWritten && !(stored && failure.firstChild)) note.value = savedNote;
    status.removeAttribute("aria-busy");
    const isSaved = stored && !failure.firstChild;
    fill(status, isSaved && (stored.in_effect ? t("Saved") : notInEffect()));
    show();
  }

  const leaveNote = () => note.closest(".pair").focus({ preventScroll: true });
  note.addEventListener("blur", saveNote);
  note.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(saveNote, NOTE_PAUSE);
  });
  note.addEventListener("keydown", ({ key, isComposing }) => {
    if (!isComposing && (key === "Enter" || key === "Escape")) leaveNote();
  });
  follow();
  const group = { role: "group", "aria-label": t("Are these one story?"), ondecided: follow };
  return h("div.controls.live", group, h("div.choices", buttons), decided, status, failure);
}
