// The Node package's attempt table. test_ask.py runs it on each database, named by $DATABASE.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import mysql from "mysql2/promise";
import { AttemptTable, Claims, inTransaction } from "onceguard-client/claims";
import pg from "pg";

const { DATABASE } = process.env;
const dialect = DATABASE.split(":")[0];
const RELEASED = `CREATE TABLE onceguard_attempts (
  attempt_id VARCHAR(64) PRIMARY KEY, effect VARCHAR(8) NOT NULL, answer TEXT, created_at BIGINT NOT NULL)`;

async function start(t) {
  const pool = dialect === "postgres" ? new pg.Pool({ connectionString: DATABASE }) : mysql.createPool(DATABASE);
  t.after(() => pool.end());
  const count = async (rows) => {
    const found = await pool.query(`SELECT count(*) AS n FROM ${rows}`);
    return Number((found.rows ?? found[0])[0].n);
  };
  await pool.query("DELETE FROM orders");
  await pool.query("DROP TABLE IF EXISTS onceguard_attempts");
  const table = new AttemptTable(pool, dialect);
  await Promise.all([table.create(), table.create(), table.create()]);
  return { pool, table, count, claims: new Claims({ group: randomUUID() }) };
}

const addOrder = (connection) => connection.query("INSERT INTO orders VALUES ('A-1')");

test("work in a transaction is done once", async (t) => {
  const { table, count, claims } = await start(t);
  for (const outcome of ["executed", "replayed"]) {
    const placed = await claims.transact(table, "A-1", async (connection) => {
      await connection.query("INSERT INTO orders VALUES ('A-1')");
      return { order: "A-1" };
    });
    assert.deepEqual([placed.outcome, placed.result, await count("orders")], [outcome, { order: "A-1" }, 1]);
  }
});

test("work cannot commit without its row, which has its result", async (t) => {
  const { table, count, claims } = await start(t);
  const place = () => claims.transact(table, "A-1", async (connection, attempt) => {
    await addOrder(connection);
    attempt.hold();
    return new Map([["at", new Date(0)]]);
  });
  const { result } = await place();
  assert.deepEqual(await place(), { outcome: "replayed", result });
  assert.equal(await count("orders"), 1);
});

test("work that calls release is rolled back", async (t) => {
  const { table, count, claims } = await start(t);
  await claims.transact(table, "A-1", (connection, attempt) => addOrder(connection).then(attempt.release));
  assert.equal(await count("orders"), 0);
  await claims.transact(table, "A-1", addOrder);
  assert.deepEqual(await claims.transact(table, "A-1", addOrder), { outcome: "result_not_kept" });
  assert.equal(await count("orders"), 1);
});

test("work that ends the transaction itself is neither done nor run again", async (t) => {
  const { table, count, claims } = await start(t);
  for (const ending of ["COMMIT", "ROLLBACK"]) {
    const work = (connection) => addOrder(connection).then(() => connection.query(ending));
    await assert.rejects(claims.transact(table, ending, work), /ended its transaction/);
    await assert.rejects(claims.transact(table, ending, work), { outcome: "outcome_unknown" });
  }
  assert.equal(await count("orders"), 1);
});

test("work whose connection breaks before the commit runs again", async (t) => {
  const { table, count, claims } = await start(t);
  const kill = dialect === "mysql" ? "KILL CONNECTION_ID()" : "SELECT pg_terminate_backend(pg_backend_pid())";
  await assert.rejects(claims.transact(table, "A-1", (connection) =>
    addOrder(connection).then(() => connection.query(kill)).catch(() => "swallowed")));
  assert.equal((await claims.transact(table, "A-1", addOrder)).outcome, "executed");
  assert.equal(await count("orders"), 1);
});

test("a record outside a transaction is an error, and neither done nor none", async (t) => {
  const { pool, table } = await start(t);
  const connection = await (pool.getConnection?.() ?? pool.connect());
  await assert.rejects(table.record(pool, "pool"), /has none/);
  await assert.rejects(table.record(connection, "autocommit"), /has none/);
  await connection.query("BEGIN");
  await table.record(connection, "inside", [7]);
  await connection.query("COMMIT");
  connection.release();
  await pool.query("INSERT INTO onceguard_attempts VALUES ('other', 'partial', '1', 0)");
  assert.deepEqual(await table.ask("other"), { effect: "unknown" });
  assert.deepEqual(await Promise.all(["pool", "autocommit", "inside", "never"].map((id) => table.ask(id))),
    [{ effect: "unknown" }, { effect: "unknown" }, { effect: "done", answer: [7] }, { effect: "none" }]);
});

test("many processes may upgrade a released table, and a purge waits for no open work", async (t) => {
  const { pool, table, count } = await start(t);
  await pool.query("DROP TABLE onceguard_attempts");
  await pool.query(RELEASED);
  const numbers = dialect === "mysql" ? "seq_1_to_25000" : "generate_series(1, 25000) AS seq";
  await pool.query(`INSERT INTO onceguard_attempts SELECT md5(concat(seq)), 'done', '1',
    CASE WHEN seq % 10 = 0 THEN 1 ELSE ${Date.now()} END FROM ${numbers}`);
  await Promise.all([table.create(), table.create(), table.create()]);
  const connection = await (pool.getConnection?.() ?? pool.connect());
  await connection.query("BEGIN");
  await table.record(connection, "8000");
  await table.create();
  await table.purge(3600000);
  await connection.query("COMMIT");
  connection.release();
  assert.equal(await count("onceguard_attempts"), 22501);
  await assert.rejects(table.purge(), TypeError);
});

// As an application writes it, with no word of the package but the first.
const ownTransaction = (pool, work) => inTransaction(async () => {
  const connection = await (dialect === "mysql" ? pool.getConnection() : pool.connect());
  try {
    await connection.query("BEGIN");
    await work(connection);
    await connection.query("COMMIT");
  } catch (error) {
    await connection.query("ROLLBACK");
    throw error;
  } finally {
    connection.release();
  }
});

for (const [way, store] of Object.entries({ "on the service": undefined, "in the process": "memory" })) {
  async function startSteps(t) {
    const claims = new Claims({ store, group: randomUUID() });
    return { ...await start(t), claims, call: (work) => claims.run("A-1", ({ step }) => work(step), { steps: true }) };
  }

  test(`${way}, a step in doubt is settled by its table`, async (t) => {
    const { table, count, call } = await startSteps(t);
    const book = async ({ connection, hold }) => {
      await connection.query("INSERT INTO orders VALUES ('A-1')");
      hold();
      return new Date(0);
    };
    await assert.rejects(call((step) => step("book", book, { onUnknown: table }).then(assert.fail)));
    assert.deepEqual((await call((step) => step("book", book, { onUnknown: table }))).result, new Date(0));
    assert.equal(await count("orders"), 1);
  });

  test(`${way}, a step that its caller rolls back runs again, in a loop too`, async (t) => {
    const { pool, table, count, call } = await startSteps(t);
    let runs = 0;
    const book = (step, then) => ownTransaction(pool, async (connection) => {
      await step("book", () => addOrder(connection).then(() => ++runs), { onUnknown: table, connection });
      await then?.();
    });
    await assert.rejects(call((step) => book(step, assert.fail)));
    await assert.rejects(call((step) => book(step, assert.fail).catch(() => book(step)).then(assert.fail)));
    await call(book);
    assert.deepEqual([runs, await count("orders")], [3, 1]);
  });

  test(`${way}, a step that fails in a transaction that commits all the same is held`, async (t) => {
    const { pool, table, count, call } = await startSteps(t);
    const errors = [];
    const book = (step) => ownTransaction(pool, (connection) =>
      step("book", () => addOrder(connection).then(assert.fail), { onUnknown: table, connection })
        .catch((error) => errors.push(error.outcome))).then(assert.fail);
    await assert.rejects(call(book));
    await assert.rejects(call(book));
    assert.deepEqual([errors, await count("orders")], [[undefined, "outcome_unknown"], 1]);
  });

  test(`${way}, a rollback that throws nothing is found in the table`, async (t) => {
    const { pool, table, count, claims } = await startSteps(t);
    const place = (last) => ownTransaction(pool, async (connection) => {
      await claims.run("A-1", () => addOrder(connection).then(() => null), { onUnknown: table, connection });
      await connection.query(last);
    });
    for (const last of ["ROLLBACK", "SELECT 1", "SELECT 1"]) await place(last);
    assert.equal(await count("orders"), 1);
  });

  test(`${way}, a call inside transact is held when that rolls back`, async (t) => {
    const { table, claims } = await startSteps(t);
    await assert.rejects(claims.transact(table, "outer", (connection) =>
      claims.run("inner", () => addOrder(connection).then(() => null)).then(assert.fail)));
    await assert.rejects(claims.run("inner", assert.fail), { outcome: "outcome_unknown" });
  });

  test(`${way}, a connection must be that of a known transaction`, async (t) => {
    const { pool, table, claims } = await startSteps(t);
    const place = () => claims.run("A-1", assert.fail, { onUnknown: table, connection: pool });
    await assert.rejects(place(), /inTransaction/);
    await assert.rejects(inTransaction(place), /not a pool/);
    assert.equal((await claims.run("A-1", () => {})).outcome, "executed");
  });
}

test("the recipe's steps each add one row", async (t) => {
  const { pool, table, count, claims } = await start(t);
  const connection = await (dialect === "mysql" ? pool.getConnection() : pool.connect());
  const book = () => addOrder(connection);
  async function inItsOwn(step) {
    await step("book", ({ connection }) => connection.query("INSERT INTO orders VALUES ('A-1')"), {
      onUnknown: table, ignoreResult: true,
    });
  }
  async function inTheCallers(step) {
    await inTransaction(async () => {
      await connection.query("BEGIN");
      try {
        await step("book", book, { onUnknown: table, connection, ignoreResult: true });
        await connection.query("COMMIT");
      } catch (error) {
        await connection.query("ROLLBACK");
        throw error;
      }
    });
  }
  const failsLater = (work) => claims.run(work.name, ({ step }) => work(step).then(assert.fail), { steps: true });
  for (const work of [inItsOwn, inTheCallers, inItsOwn, inTheCallers]) await failsLater(work).catch(String);
  connection.release();
  assert.equal(await count("orders"), 2);
});

test("a table is not asked about an attempt that had a callback", async (t) => {
  const { table, claims } = await start(t);
  await assert.rejects(claims.run("A-1", assert.fail, { onUnknown: () => ({ effect: "unknown" }) }));
  await assert.rejects(claims.transact(table, "A-1", addOrder), { outcome: "outcome_unknown" });
});
