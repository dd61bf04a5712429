// What pg and mysql2 spell differently.

/**
 * A pool or connection of pg, or of mysql2/promise.
 * @typedef {{query(sql: string, values: any[]): Promise<any>}} Queryable
 */

export class Database {
  /**
   * @param {Queryable} pool
   * @param {"postgres" | "mysql"} dialect
   */
  constructor(pool, dialect) {
    if (!["postgres", "mysql"].includes(dialect)) throw new TypeError("dialect must be postgres or mysql");
    this.pool = pool;
    this.isMysql = dialect === "mysql";
  }

  isPool(queryable = this.pool) {
    return (this.isMysql ? "getConnection" : "totalCount") in queryable;
  }

  /**
   * @param {string} sql With a `?` for each value.
   * @param {unknown[]} values
   * @param {Queryable} connection
   * @returns {Promise<any[]>}
   */
  async query(sql, values = [], connection = this.pool) {
    if (this.isMysql) return (await connection.query(sql, values))[0];
    let count = 0;
    return (await connection.query(sql.replaceAll("?", () => `$${(count += 1)}`), values)).rows;
  }

  /**
   * Lends one of the pool's connections. After an error it is rolled back, or else closed.
   * @template T
   * @param {(connection: any) => Promise<T>} use
   */
  async withConnection(use) {
    if (!this.isPool()) return use(this.pool);
    const pool = /** @type {any} */ (this.pool);
    const connection = await (this.isMysql ? pool.getConnection() : pool.connect());
    // Without a listener, a connection that breaks between two queries ends the process.
    const ignore = () => {};
    connection.on("error", ignore);
    let isBroken = false;
    try {
      return await use(connection);
    } catch (error) {
      await connection.query("ROLLBACK").catch(() => (isBroken = true));
      throw error;
    } finally {
      if (!isBroken) connection.off("error", ignore);
      if (isBroken && this.isMysql) connection.destroy();
      else connection.release(isBroken);
    }
  }
}
