// Steps and callbacks in the Node package, in the process and on the service. test_node.py runs it.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Claims, inTransaction, NoEffect, ResultNotKeptError } from "onceguard-client/claims";
import { serve } from "onceguard-client/testing";

const { url, stop } = await serve();
after(stop);

const timedOut = () => Promise.reject(new Error("timed out"));
const declined = () => Promise.reject(new NoEffect("declined"));

for (const [way, place] of Object.entries({ "in the process": { store: "memory" }, "on the service": { url } })) {
  // `does(name, then)` is work that is counted in `ran`.
  function start(t) {
    const claims = new Claims({ ...place, group: randomUUID() });
    t.after(() => claims.close());
    const ran = [];
    const does = (name, then = () => name) => (attempt) => (ran.push(name), then(attempt));
    const call = (work, options, key = "A-1") => claims.run(key, ({ step }) => work(step), { steps: true, ...options });
    return { claims, ran, does, call };
  }

  describe(way, () => {
    test("a call that failed goes on after its finished steps, whose results keep their types", async (t) => {
      const { ran, does, call } = start(t);
      const checkout = (charge) => call(async (step) =>
        [await step("reserve", does("reserve", () => new Date(7))), await step("charge", does("charge", charge))]);
      await assert.rejects(checkout(declined), NoEffect);
      assert.deepEqual((await checkout(() => 5n)).result, [new Date(7), 5n]);
      assert.deepEqual(await checkout(assert.fail), { outcome: "replayed", result: [new Date(7), 5n] });
      assert.deepEqual(ran, ["reserve", "charge", "charge"]);
    });

    test("a step in doubt is held, and its own record is named", async (t) => {
      const { ran, does, call } = start(t);
      let recordId;
      const charge = does("charge", (attempt) => ((recordId = attempt.recordId), timedOut()));
      const checkout = () => call((step) => step("charge", charge).then(() => step("notify", does("notify"))));
      await assert.rejects(checkout(), /timed out/);
      for (let tries = 0; tries < 2; ++tries) await assert.rejects(checkout(), { outcome: "outcome_unknown", recordId });
      assert.deepEqual(ran, ["charge"]);
    });

    test("a step's key is the same for its attempts, and no other step's", async (t) => {
      const { call } = start(t);
      const keys = [];
      const work = ({ key, number }) => (keys.push(key), number === 1 ? timedOut() : null);
      const checkout = (order, name) => call((step) => step(name, work, { onUnknown: "retry" }), {}, order);
      for (const [order, name] of [["A", "charge"], ["B", "charge"], ["A", "refund"]]) await assert.rejects(checkout(order, name));
      await checkout("A", "charge");
      assert.deepEqual([new Set(keys).size, keys[3]], [3, keys[0]]);
      assert.match(keys[0], /^[0-9a-f]{32}$/);
    });

    for (const kind of ["step", "call"]) {
      test(`a callback says what became of a ${kind}`, async (t) => {
        const { claims, ran, does, call } = start(t);
        const labels = { customer: "ada" };
        const pay = (key, work, onUnknown) => (kind === "step"
          ? call((step) => step("charge", does(key, work), { onUnknown }), { labels }, key)
          : claims.run(key, does(key, work), { onUnknown, labels }));
        let lost;
        for (const key of ["none", "done"]) await assert.rejects(pay(key, (attempt) => ((lost = attempt), timedOut()), assert.fail));

        for (const finding of [{ effect: "unknown" }, undefined, true, { effect: "None" }, { effect: "done", answer: 1 }]) {
          await assert.rejects(pay("done", assert.fail, () => finding), { outcome: "outcome_unknown" });
        }
        await assert.rejects(pay("done", assert.fail, timedOut), { outcome: "outcome_unknown", cause: new Error("timed out") });
        const { result } = await pay("done", assert.fail, async (question) => {
          assert.deepEqual([question.key, question.attemptId, question.recordId, question.labels.customer],
            [lost.key, lost.id, lost.recordId, "ada"]);
          return { effect: "done", result: new Set([1]) };
        });
        assert.deepEqual(result, new Set([1]));
        assert.equal((await pay("none", () => "paid", () => ({ effect: "none" }))).result, "paid");
        assert.deepEqual(ran, ["none", "done", "none"]);
      });
    }

    test("parallel steps each run once, in whatever order they come", async (t) => {
      const { ran, does, call } = start(t);
      const names = Array.from({ length: 30 }, (_, at) => `line ${at}`);
      const all = (step, list) => Promise.all(list.map((name) => step(name, does(name))));
      await assert.rejects(call((step) => all(step, names.slice(0, 20)).then(timedOut)));
      assert.deepEqual((await call((step) => all(step, names.reverse()))).result, names);
      assert.deepEqual(ran.sort(), names.sort());
    });

    test("a step that outlives its failed call is not run beside itself", async (t) => {
      const { ran, does, call } = start(t);
      let finish, slow;
      const work = (step) => new Promise((_, fail) => {
        const charge = does("charge", () => new Promise((resolve) => ((finish = resolve), fail(new NoEffect()))));
        slow = step("charge", charge, { onUnknown: "retry" });
      });
      const again = () => call((step) => step("charge", does("charge"), { onUnknown: "retry" }));
      await assert.rejects(call(work), NoEffect);
      await assert.rejects(again(), { outcome: "in_flight" });
      finish("paid");
      await slow;
      assert.deepEqual([(await again()).result, ran], ["paid", ["charge"]]);
    });

    test("a call is not done before a step that it did not await", async (t) => {
      const { ran, does, call } = start(t);
      const forgetful = (work) => call((step) => void step("mail", does("mail", work)).catch(() => {}));
      await assert.rejects(forgetful(() => sleep(20).then(declined)), NoEffect);
      assert.equal((await forgetful()).outcome, "executed");
      assert.deepEqual(ran, ["mail", "mail"]);
    });

    test("a name that is used twice is an error, unless its first use has failed", async (t) => {
      const { ran, does, call } = start(t);
      await call(async (step) => {
        await step("a", does("a"));
        await assert.rejects(step("a", does("again")), /"a" is used twice/);
        await Promise.all([step("b", does("b")), assert.rejects(step("b", does("again")), /twice/)]);
        await step("c", does("c", declined)).catch(() => step("c", does("c")));
      });
      assert.deepEqual(ran, ["a", "b", "c", "c"]);
    });

    test("a step in the wrong place or with wrong options does no work", async (t) => {
      const { claims, ran, does, call } = start(t);
      await assert.rejects(claims.run("plain", ({ step }) => step("a", does("a"))), /steps: true/);
      await assert.rejects(call(does("a"), { onUnknown: "retry" }), TypeError);
      let late;
      await call(async (step) => {
        late = step;
        await step("outer", () => sleep(1).then(() => assert.rejects(step("inner", does("a")), /inside another/)));
        for (const options of [{ onUnknown: "again" }, { lease: 5 }, { connection: {} }]) {
          await assert.rejects(step("b", does("b"), options), TypeError);
        }
        for (const name of ["", "x".repeat(129)]) await assert.rejects(step(name, does("b")), /400/);
        await step("calls", () => call((inner) => inner("a", () => {}), {}, "another order"));
      });
      await assert.rejects(late("c", does("c")), /after its call/);
      assert.deepEqual(ran, []);
    });

    test("a deploy that adds a step runs it in unfinished calls only", async (t) => {
      const { ran, does, call } = start(t);
      await call((step) => step("charge", does("charge A")), {}, "A");
      await assert.rejects(call((step) => step("charge", does("charge B")).then(timedOut), {}, "B"));
      for (const order of ["A", "B"]) {
        await call(async (step) => {
          for (const name of ["screen", "charge"]) await step(name, does(`${name} ${order}`));
        }, {}, order);
      }
      assert.deepEqual(ran, ["charge A", "charge B", "screen B"]);
    });

    test("a key that was held before the work had steps stays held", async (t) => {
      const { claims, call } = start(t);
      await assert.rejects(claims.run("A-1", timedOut));
      await assert.rejects(call(assert.fail), { outcome: "outcome_unknown" });
    });

    test("a call is free only if none of its steps had an effect", async (t) => {
      const { call } = start(t);
      await assert.rejects(call((step) => step("charge", declined), { fingerprint: 1 }), NoEffect);
      await assert.rejects(call((step) => step("reserve", () => 1).then(declined), { fingerprint: 2 }), NoEffect);
      await assert.rejects(call(declined, { fingerprint: 2 }), NoEffect);
      await assert.rejects(call(assert.fail, { fingerprint: 3 }), { outcome: "key_reused" });
    });

    test("steps keep the fingerprint and labels that their call began with", async (t) => {
      const { ran, does, call } = start(t);
      const checkout = (change) => {
        const [cart, labels] = [{ cents: 5 }, { customer: "ada" }];
        return call(async (step) => {
          if (change) [cart.cents, labels.customer] = [6, {}];
          await step("charge", does("charge"));
          if (change) await timedOut();
        }, { fingerprint: cart, labels });
      };
      await assert.rejects(checkout(true), /timed out/);
      await checkout(false);
      assert.deepEqual(ran, ["charge"]);
    });

    test("a finished step with no kept result never runs again", async (t) => {
      const { ran, does, call } = start(t);
      const mail = does("mail", () => new URL("mailto:ada"));
      await assert.rejects(call((step) => step("mail", mail).then(timedOut)), /timed out/);
      await assert.rejects(call((step) => step("mail", mail)), ResultNotKeptError);
      assert.equal((await call((step) => step("mail", mail, { ignoreResult: true }))).outcome, "executed");
      assert.deepEqual(ran, ["mail"]);
    });

    test("no step begins once the caller has left", async (t) => {
      const { ran, does, call } = start(t);
      const caller = new AbortController();
      const checkout = (signal) => call(async (step) => {
        await step("a", does("a", () => caller.abort("enough")));
        await step("b", does("b"));
      }, { signal });
      await assert.rejects(checkout(caller.signal), /enough/);
      assert.deepEqual(ran, ["a"]);
      await checkout();
      assert.deepEqual(ran, ["a", "b"]);
    });

    test("work in its caller's transaction is done at the commit, and held by a rollback", async (t) => {
      const { claims, ran, does, call } = start(t);
      await inTransaction(async () => {
        await claims.run("committed", does("committed"));
        await assert.rejects(claims.run("committed", assert.fail), { outcome: "in_flight" });
      });
      assert.equal((await claims.run("committed", assert.fail)).outcome, "replayed");

      const book = (step) => step("book", does("book"));
      await assert.rejects(inTransaction(() => inTransaction(() => call(book)).then(timedOut)), /timed out/);
      await assert.rejects(call(book), { outcome: "outcome_unknown" });
      assert.deepEqual(ran, ["committed", "book"]);
    });
  });
}
