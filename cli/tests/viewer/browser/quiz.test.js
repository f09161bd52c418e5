// Predict first.

import assert from "node:assert/strict";
import { test } from "node:test";

import { AS_SCRIPT, PUZZLE, SIZES, openPlayground, openView, writeFile } from "./setup.js";

const ORDER = `timeout 5 {
    tick { log "inner" }
}
resolved { then { log "promise" } }
tick { log "tick" }
log "script"
`;

for (const size of SIZES) {
  test(`on a ${size.name}, the quiz explains the first wrong place`, async (t) => {
    const tab = await openView(t, writeFile("order.kdl", ORDER), size);
    await tab.press("L", "End");
    assert.deepEqual(await tab.predict("script", "promise", "tick", "inner"), [
      "Not quite: “tick” comes before “promise”.",
      "“tick” is printed by the tick from line 5. " +
        "The script has ended, and ticks go first, ahead of the waiting microtask.",
      "“promise” is printed by the then handler from line 4, " +
        "which at that moment is still waiting in the microtask queue.",
    ]);
    assert.deepEqual(await tab.texts("#output, .row[aria-current]"), [], "the answer is hidden");
    await tab.click("#verdict button");
    assert.equal(await tab.text("#step-title"), "Run the tick from line 5");
    assert.equal(await tab.focused(), "forward");
    assert.match((await tab.predict("inner", "script", "tick", "promise"))[2], /not even queued yet/);
    assert.equal((await tab.predict("script", "tick", "promise", "inner"))[0], "Right.");
    await tab.click("#verdict button", "Watch it run");
    assert.equal(await tab.focused(), "forward");
  });
}

test("a guess is judged against the order that agrees with it longest", async (t) => {
  const race = 'timeout 0 { log "timeout"; tick { log "tick" } }\nimmediate { log "immediate" }';
  const tab = await openView(t, writeFile("race.kdl", race));
  const verdict = await tab.predict("timeout", "immediate", "tick");
  assert.equal(verdict[0], "Not quite: “tick” comes before “immediate”.");
  assert.match(verdict[1], /race.* if 1 ms passed before the loop started/);
  assert.deepEqual(await tab.texts("#guess [data-tone=wrong]"), ["immediate"]);
  assert.equal((await tab.predict("timeout", "tick", "immediate"))[0], "Right.");
  assert.deepEqual(await tab.predict("immediate", "timeout", "tick"), [
    "Right.",
    "The program has a race, and Node prints your order if nothing is delayed.",
  ]);
});

test("a race on standard error has its orders, and does not bear on a guess", async (t) => {
  const race = 'log "start"\ntimeout 0 { log-error "timeout" }\nimmediate { log "immediate" }';
  const tab = await openView(t, writeFile("race.kdl", race));
  await tab.click("#orders");
  assert.deepEqual(await tab.texts(".order li"), ["start", "immediate", "timeout", "start", "timeout", "immediate"]);
  await tab.page.keyboard.press("Escape");
  assert.deepEqual(await tab.predict("start", "immediate"), ["Right.", "That is the order in which Node prints them."]);
});

test("lines that only another order prints can be entered", async (t) => {
  const race = 'log "start"\ntimeout 0 { log "timeout"; log "twice"; exit 0 }\nimmediate { log "immediate"; exit 0 }';
  const tab = await openView(t, writeFile("race.kdl", race));
  assert.equal((await tab.predict("start", "timeout", "twice"))[0], "Right.");
  assert.equal((await tab.predict("start", "immediate"))[0], "Right.");
  assert.equal((await tab.predict("start", "timeout"))[0], "Not quite: it goes on to print “twice”.");
  assert.equal((await tab.predict("start", "timeout", "immediate"))[0], "Not quite: “twice” comes next.");
  assert.equal(
    (await tab.predict("start", "immediate", "timeout"))[0],
    "Not quite: the program ends without printing “timeout”.",
  );
});

test("a listener's line is explained by the callback that sets it off", async (t) => {
  const errors = `on uncaught-exception { log "uncaught" }
on unhandled-rejection { log "unhandled" }
timeout 10 { throw "boom" }
rejected "refused"
tick { log "tick" }`;
  const tab = await openView(t, writeFile("errors.kdl", errors));
  await tab.press("l");
  assert.equal(
    (await tab.predict("tick", "uncaught", "unhandled"))[2],
    "“uncaught” is printed by the uncaughtException listener from line 1, which runs only when the timeout from " +
      "line 3 throws. That callback at that moment is still waiting among the timers, due at 10 ms.",
  );
});

test("the reason names the call, the earlier timer or the full pool that holds a line up", async (t) => {
  const tab = await openPlayground(t);
  assert.deepEqual((await tab.predict("take a cup", "pour", "boil water", "drink")).slice(1), [
    "“boil water” is printed by boil, as part of the script. That is running already, and nothing interrupts running code.",
    "“pour” has to wait until boil has left the call stack.",
  ]);
  assert.match((await tab.predict("take a cup", "drink", "boil water", "pour"))[2], /until makeTea has left/);
  await tab.choose("#lessons", "var and let");
  const [, first, second] = await tab.predict("let 0", "let 1", "var 2", "var 2");
  assert.match(first, /^“var 2” is printed by the timeout from line 2\./);
  assert.match(second, /due at 1 ms too, but started later\.$/);
  await tab.choose("#lessons", "four threads");
  assert.match((await tab.predict("script", "stat", "50 ms"))[2], /waiting for a thread of the pool to be free\.$/);
});

test("there is no quiz without a run", async (t) => {
  const tab = await openPlayground(t);
  await tab.paste(PUZZLE);
  await tab.type("(");
  await tab.click("#predict");
  await tab.settled();
  assert.deepEqual(await tab.texts("#quiz button"), []);
  assert.match(await tab.text("#quiz-hint"), /nothing to predict/);
  await tab.clickInCode(5, 2);
  await tab.press("Backspace");
  await tab.settled();
  assert.equal((await tab.predict(...AS_SCRIPT))[0], "Right.");
});

test("the run shows before the search for other orders ends, and a guess outlasts that", async (t) => {
  const tab = await openPlayground(t);
  await tab.paste("\n");
  await tab.evaluate(() => {
    const send = sendRequest;
    const { promise, resolve } = Promise.withResolvers();
    globalThis.allowSearch = resolve;
    sendRequest = async (request, signal) => {
      if (!JSON.parse(request).skips_search) await promise;
      return send(request, signal);
    };
  });
  await tab.type("setTimeout(console.log, 0, 'timeout'); setImmediate(console.log, 'immediate');");
  await tab.until(() => document.body.dataset.status === "ready" && document.querySelectorAll("#output li").length === 2);
  assert.deepEqual(await tab.texts("#orders"), []);
  await tab.click("#predict");
  await tab.click("#choices button", "immediate");
  await tab.evaluate(() => allowSearch());
  await tab.settled();
  assert.deepEqual(await tab.texts("#guess button"), ["immediate"]);
  await tab.click("#watch");
  assert.match(await tab.text("#orders"), /^Order 1 of 2/);
});
