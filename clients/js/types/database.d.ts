/**
 * A pool or connection of pg, or of mysql2/promise.
 * @typedef {{query(sql: string, values: any[]): Promise<any>}} Queryable
 */
export class Database {
    /**
     * @param {Queryable} pool
     * @param {"postgres" | "mysql"} dialect
     */
    constructor(pool: Queryable, dialect: "postgres" | "mysql");
    pool: Queryable;
    isMysql: boolean;
    isPool(queryable?: Queryable): boolean;
    /**
     * @param {string} sql With a `?` for each value.
     * @param {unknown[]} values
     * @param {Queryable} connection
     * @returns {Promise<any[]>}
     */
    query(sql: string, values?: unknown[], connection?: Queryable): Promise<any[]>;
    /**
     * Lends one of the pool's connections. After an error it is rolled back, or else closed.
     * @template T
     * @param {(connection: any) => Promise<T>} use
     */
    withConnection<T>(use: (connection: any) => Promise<T>): Promise<T>;
}
/**
 * A pool or connection of pg, or of mysql2/promise.
 */
export type Queryable = {
    query(sql: string, values: any[]): Promise<any>;
};
