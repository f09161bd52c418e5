// Judging a guess. The recording tells where it goes wrong, and why.

/**
 * Compares a guess with the order that agrees with it longest, and shows the verdict.
 * @param {string[]} texts
 */
function judgeGuess(texts) {
  const results = view.program.orders.map((order, index) => {
    const agreed = firstDifference(texts, standardOutput(order).map((line) => line.text));
    return { index, agreed, isRight: agreed === texts.length && agreed >= askedLines(order).length };
  });
  const longest = results.reduce((best, it) => (it.agreed > best.agreed ? it : best), results[view.order]);
  const { index, agreed, isRight } = results.find((result) => result.isRight) ?? longest;
  // The reasons come from that order's story.
  if (index !== view.order) chooseOrder(index, 0);
  byId("guess").querySelectorAll("button").forEach((line, place) => {
    if (place <= agreed) line.setAttribute("data-tone", place < agreed ? "immediate" : "wrong");
  });
  if (isRight) noteProgress("passed");
  const verdict = byId("verdict");
  verdict.replaceChildren();
  fill(verdict, { "data-tone": isRight ? "immediate" : "wrong" }, isRight ? praise() : correction(texts, agreed));
  verdict.focus();
}

/** Returns whether the orders differ on standard output, which is all that the quiz asks for. */
function hasRacingLines() {
  const texts = view.program.orders.map((order) => standardOutput(order).map((line) => line.text).join("\n"));
  return new Set(texts).size > 1;
}

function praise() {
  const { orders } = view.program;
  const note = !hasRacingLines()
    ? `That is the order in which Node prints them${view.story.random ? ", given the same random numbers" : ""}.`
    : `The program has a race, and Node prints your order if ${orders[view.order].reason}.`;
  const actions = html("div", { class: "actions" }, button({}, () => watchFrom(0), "Watch it run"), nextLessonButton());
  return [html("b", {}, "Right."), html("p", {}, note), actions];
}

/**
 * @param {string[]} texts
 * @param {number} place The first place where the guess is wrong.
 */
function correction(texts, place) {
  const { orders } = view.program;
  const { reason } = orders[view.order];
  const lines = standardOutput(orders[view.order]);
  const { headline, reasons, moment } = explanation(lines, place, texts[place]);
  const race = `The program has a race. No order agrees with yours for longer than the one it takes if ${reason}.`;
  return [
    html("b", {}, `Not quite: ${headline}.`),
    hasRacingLines() && html("p", {}, race),
    ...reasons.map((text) => html("p", {}, text)),
    stepButton({}, moment, "Show me that step"),
  ];
}

/**
 * Tells why the line at `place` is not the `guessed` one, and at which step that shows.
 * @param {Line[]} lines
 * @param {number} place
 * @param {string | undefined} guessed Nothing, if the guess has ended there.
 */
function explanation(lines, place, guessed) {
  const actual = lines[place];
  if (!actual) {
    const moment = view.story.steps.length - 1;
    const headline = `the program ends without printing ${quoted(guessed ?? "")}`;
    return { headline, reasons: [phrase(view.story.steps[moment].why)], moment };
  }
  const { why, moment } = whyNext(actual, lines[place - 1]);
  if (guessed === undefined) return { headline: `it goes on to print ${quoted(actual.text)}`, reasons: [why], moment };
  const expected = lines.slice(place).find((line) => line.text === guessed);
  if (!expected) {
    const reasons = [why, `Once it has begun like this, the run does not print ${quoted(guessed)}.`];
    return { headline: `${quoted(actual.text)} comes next`, reasons, moment };
  }
  const headline = `${quoted(actual.text)} comes before ${quoted(guessed)}`;
  return { headline, reasons: [why, whereabouts(expected, actual, moment)], moment };
}

/**
 * Returns whether a function on the stack is a callback itself, and not one that the script or a callback has called.
 * @param {number} frame
 */
function isCallback(frame) {
  const { frames } = view.story;
  const { call, outer } = frames[frame];
  return call !== 0 && frames[outer ?? -1]?.call !== call;
}

/** @param {number} frame */
function functionName(frame) {
  const label = phrase(view.story.frames[frame].label);
  return ["anonymous function", "executor"].includes(label) ? `the ${label}` : label;
}

/**
 * Returns the running call that the code which prints `expected` has made, at the moment when `actual` is printed.
 * @param {Line} expected
 * @param {Line} actual
 */
function awaitedFrame(expected, actual) {
  const { frames, steps } = view.story;
  let { frame } = steps[actual.step];
  while (frame !== undefined && frames[frame].outer !== steps[expected.step].frame) frame = frames[frame].outer;
  return frame;
}

/**
 * Returns the callback that prints a line, and the one whose turn decides when: a listener runs inside another.
 * @param {Line} line
 */
function printer(line) {
  const { calls, steps } = view.story;
  const call = calls[steps[line.step].call ?? -1];
  if (!call) return undefined;
  let inner = call;
  let turn = call;
  while (turn.stay === undefined && turn.outer !== undefined) {
    inner = turn;
    turn = calls[turn.outer];
  }
  const { frame } = steps[line.step];
  const inside = frame !== undefined && !isCallback(frame) ? `${functionName(frame)}, as part of ` : "";
  const printed = `${quoted(line.text)} is printed by ${inside}${phrase(call.noun)}`;
  if (turn === call) return { turn, text: printed, isNested: false };
  const isAfterThrow = steps[inner.step - 1].kind === "error";
  const when = isAfterThrow ? `only when ${phrase(turn.noun)} throws` : `inside ${phrase(turn.noun)}`;
  return { turn, text: `${printed}, which runs ${when}`, isNested: true };
}

/**
 * Tells why `line` comes straight after `previous`.
 * @param {Line} line
 * @param {Line | undefined} previous
 */
function whyNext(line, previous) {
  const { calls, steps } = view.story;
  const source = printer(line);
  if (!source) return { why: phrase(steps[line.step].why), moment: line.step };
  const { turn, text } = source;
  if (turn === calls[0] || (previous && previous.step > turn.step)) {
    return { why: `${text}. That is running already, and nothing interrupts running code.`, moment: line.step };
  }
  return { why: `${text}. ${phrase(steps[turn.step].why)}`, moment: turn.step };
}

/**
 * Tells where the callback that prints `expected` was at the step `moment`.
 * @param {Line} expected
 * @param {Line} actual
 * @param {number} moment
 */
function whereabouts(expected, actual, moment) {
  const { calls, steps, stays } = view.story;
  const source = printer(expected);
  if (!source) return `${quoted(expected.text)} comes later. ${phrase(steps[expected.step].why)}`;
  const { turn, text, isNested } = source;
  if (turn === printer(actual)?.turn) {
    if (isNested) return `${text}, later on.`;
    const frame = awaitedFrame(expected, actual);
    if (frame === undefined) return `${quoted(expected.text)} is printed later by the same code.`;
    return `${quoted(expected.text)} has to wait until ${functionName(frame)} has left the call stack.`;
  }
  const subject = isNested ? `${text}. That callback` : `${text}, which`;
  const stay = stays[turn.stay ?? -1];
  if (turn.step < moment) return `${subject} goes on only afterwards.`;
  if (!stay) return `${subject} is called later. ${phrase(steps[turn.step].why)}`;
  if (turn.caused > moment) {
    const cause = calls[turn.cause ?? -1];
    return `${subject} is not even queued yet${cause ? `: ${phrase(cause.noun)} does that later` : ""}.`;
  }
  const { time } = steps[moment];
  const ahead = stays[printer(actual)?.turn.stay ?? -1];
  const isTie = ahead && ahead.due === stay.due && ahead.ticket < stay.ticket;
  const queue = {
    tick: "in the tick queue",
    microtask: "in the microtask queue",
    timer: `among the timers, due at ${stay.due} ms${isTie ? " too, but started later" : ""}`,
    pending: "for the pending phase",
    pool:
      stay.work && time < stay.work.start ? "for a thread of the pool to be free"
      : stay.work && time < stay.work.end ? "for the pool to finish its job"
      : "for the poll phase to report its I/O",
    immediate: "for its turn in a check phase",
    close: "for its turn in a close phase",
  }[stay.queue];
  return `${subject} at that moment is still waiting ${queue}.`;
}
