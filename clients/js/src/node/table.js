// The service's half of `ask`: a table in which each attempt either commits or is fenced off.
import { Database } from "./database.js";
import { createTable } from "./table-schema.js";
import { inTransaction } from "./transaction.js";

/** @typedef {{effect: "done", answer?: any} | {effect: "none"} | {effect: "unknown"}} Finding */

const INSERT = "INSERT INTO onceguard_attempts (attempt_id, effect, answer, created_at) VALUES (?, ?, ?, ?)";
const PURGE_BATCH = 1000;
// PostgreSQL's and MySQL's errors for a savepoint outside the transaction that set it.
const NOT_IN_TRANSACTION = ["25P01", "3B001", "ER_SP_DOES_NOT_EXIST"];

/** @template [C=any] The type of the pool's connections. */
export class AttemptTable {
  #database;

  /**
   * @param {import("./database.js").Queryable} pool Of the primary. Each of its queries must commit by itself.
   * @param {"postgres" | "mysql"} dialect
   */
  constructor(pool, dialect) {
    this.#database = new Database(pool, dialect);
  }

  /** Makes the table if it is missing, and its index if that is. */
  create() {
    return createTable(this.#database);
  }

  /**
   * Runs the work in a transaction, and commits that with the attempt's row. If the attempt was
   * fenced off, it rolls back and throws the driver's duplicate-key error.
   * @template T
   * @param {string} attemptId
   * @param {(connection: C) => T | PromiseLike<T>} work What it returns is the answer, as JSON.
   * @returns {Promise<T>}
   */
  async transact(attemptId, work) {
    const database = this.#database;
    if (!database.isPool()) throw new TypeError("For transactions, an AttemptTable needs a pool.");
    return inTransaction(() => database.withConnection(async (connection) => {
      await connection.query("BEGIN");
      await connection.query("SAVEPOINT onceguard_work");
      const answer = await work(connection);
      if (!await this.#released(connection, "onceguard_work")) {
        // Some of the work may be committed, so the table must never say that none is.
        await connection.query("ROLLBACK");
        await this.#insertIfAbsent(attemptId, "unknown", connection);
        throw new Error("The work ended its transaction itself. Leave BEGIN, COMMIT and ROLLBACK to transact.");
      }
      await database.query(INSERT, [attemptId, "done", JSON.stringify(answer) ?? null, Date.now()], connection);
      await connection.query("COMMIT");
      return answer;
    }));
  }

  /**
   * For a service behind the gateway that begins its transactions itself: call it last in the
   * work's. If it throws, the transaction must roll back.
   * @param {import("./database.js").Queryable} connection
   * @param {string} attemptId
   * @param {unknown} [answer]
   */
  async record(connection, attemptId, answer) {
    const isInTransaction = await connection.query("SAVEPOINT onceguard_record", [])
      .then(() => this.#released(connection, "onceguard_record"), falseOutsideTransaction);
    if (!isInTransaction) {
      await this.#insertIfAbsent(attemptId, "unknown", connection);
      throw new Error("An attempt must be recorded in its work's transaction, and this connection has none.");
    }
    await this.#database.query(INSERT, [attemptId, "done", JSON.stringify(answer ?? null), Date.now()], connection);
  }

  /**
   * For a guard in its caller's transaction, before the work. If that commits with only a part of
   * the work, the table must not say that none happened.
   * @param {import("./database.js").Queryable} connection
   * @param {string} attemptId
   */
  async recordBegun(connection, attemptId) {
    if (this.#database.isPool(connection)) throw new TypeError("connection must be the transaction's own, and not a pool.");
    await this.#database.query(INSERT, [attemptId, "unknown", null, Date.now()], connection);
  }

  /**
   * The same after the work.
   * @param {import("./database.js").Queryable} connection
   * @param {string} attemptId
   * @param {string | undefined} answer JSON.
   */
  async recordDone(connection, attemptId, answer) {
    const update = "UPDATE onceguard_attempts SET effect = 'done', answer = ? WHERE attempt_id = ?";
    await this.#database.query(update, [answer ?? null, attemptId], connection);
  }

  /**
   * Whether the attempt has committed. Unlike `ask`, it writes no fence.
   * @param {string} attemptId
   */
  async isDone(attemptId) {
    const read = "SELECT 1 FROM onceguard_attempts WHERE attempt_id = ? AND effect = 'done'";
    return (await this.#database.query(read, [attemptId])).length > 0;
  }

  /**
   * An answer of "none" stays true.
   * @param {string} attemptId
   * @returns {Promise<Finding>}
   */
  async ask(attemptId) {
    const { effect, answer } = await this.settle(attemptId);
    return answer === null ? { effect } : { effect: "done", answer: JSON.parse(answer) };
  }

  /**
   * The same, with the answer as the JSON text that was stored.
   * @param {string} attemptId
   * @returns {Promise<{effect: Finding["effect"], answer: string | null}>}
   */
  async settle(attemptId) {
    await this.#insertIfAbsent(attemptId, "none");
    const read = "SELECT effect, answer FROM onceguard_attempts WHERE attempt_id = ?";
    const [{ effect, answer }] = await this.#database.query(read, [attemptId]);
    // Any other effect, which another language may have written, is no proof either way.
    return ["done", "none"].includes(effect) ? { effect, answer } : { effect: "unknown", answer: null };
  }

  /**
   * Rows must outlive `lease + holdFor`: a purged attempt would be answered "none".
   * @param {number} olderThan In milliseconds.
   */
  async purge(olderThan) {
    if (!Number.isFinite(olderThan) || olderThan < 0) throw new TypeError("olderThan must be a number of milliseconds.");
    const before = Math.floor(Date.now() - olderThan);
    // A plain read locks nothing, and a delete by key locks only rows that no work touches.
    const find = `SELECT attempt_id FROM onceguard_attempts WHERE created_at < ? LIMIT ${PURGE_BATCH}`;
    for (let rows; (rows = await this.#database.query(find, [before])).length > 0;) {
      const ids = rows.map((row) => row.attempt_id);
      await this.#database.query(`DELETE FROM onceguard_attempts WHERE attempt_id IN (${ids.map(() => "?")})`, ids);
    }
  }

  /**
   * @param {import("./database.js").Queryable} connection
   * @param {string} savepoint
   * @returns {Promise<boolean>} Whether the transaction that set it is still open.
   */
  #released(connection, savepoint) {
    return connection.query(`RELEASE SAVEPOINT ${savepoint}`, []).then(() => true, falseOutsideTransaction);
  }

  /**
   * @param {string} attemptId
   * @param {"none" | "unknown"} effect
   * @param {import("./database.js").Queryable} [connection]
   */
  async #insertIfAbsent(attemptId, effect, connection) {
    const ignoring = this.#database.isMysql ? "ON DUPLICATE KEY UPDATE effect = effect" : "ON CONFLICT DO NOTHING";
    await this.#database.query(`${INSERT} ${ignoring}`, [attemptId, effect, null, Date.now()], connection);
  }
}

/** @param {any} error */
function falseOutsideTransaction(error) {
  if (!NOT_IN_TRANSACTION.includes(error.code)) throw error;
  return false;
}
