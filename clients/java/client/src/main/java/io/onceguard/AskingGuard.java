package io.onceguard;

import com.fasterxml.jackson.core.type.TypeReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.lang.reflect.Type;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * A guard that settles unknown outcomes by an {@link AttemptTable}. It runs the work's transaction itself, so the work
 * and its row commit together or not at all.
 */
public final class AskingGuard {
    private final Guard guard;
    private final AttemptTable table;

    AskingGuard(Guard guard, AttemptTable table) {
        this.guard = guard;
        this.table = table;
    }

    public <T, E extends Throwable> T run(String key, Class<T> type, SqlWork<T, E> work) throws E, SQLException {
        return runAs(Key.of(key), type, work);
    }

    /**
     * Returns the work's result, from this call or an earlier one.
     *
     * @throws RefusedException if there is none yet
     */
    public <T, E extends Throwable> T run(Key key, Class<T> type, SqlWork<T, E> work) throws E, SQLException {
        return runAs(key, type, work);
    }

    public <T, E extends Throwable> T run(Key key, TypeReference<T> type, SqlWork<T, E> work) throws E, SQLException {
        return runAs(key, type.getType(), work);
    }

    /**
     * For a framework that runs the transaction, as the Spring starter does. It must end an Attempt, and let no
     * transaction commit without {@link AttemptTable#record(Connection, Attempt, Object, Type)}.
     */
    public Decision claimForFramework(Key key) {
        return new Claim(guard, key, null, table, null).decide();
    }

    private <T, E extends Throwable> T runAs(Key key, Type type, SqlWork<T, E> work) throws E, SQLException {
        return run(claimForFramework(key), table, type, work);
    }

    @SuppressWarnings("unchecked")
    static <T, E extends Throwable> T run(Decision decision, AttemptTable table, Type type, SqlWork<T, E> work)
            throws E, SQLException {
        if (decision instanceof Done done) {
            return (T) done.result(type);
        }
        Attempt attempt = (Attempt) decision;
        boolean hasBegun = false;
        boolean mayHaveCommitted = false;
        String json;
        T result;
        try (Connection connection = table.dataSource().getConnection()) {
            connection.setAutoCommit(false);
            if (connection.getAutoCommit()) {
                throw new IllegalStateException("the attempt table's connections must support transactions");
            }
            attempt.confirm();
            hasBegun = true;
            try {
                result = call(attempt, work, lent(connection));
                json = attempt.storable(result, type);
                table.insertDone(connection, attempt.id(), json);
            } catch (Throwable error) {
                mayHaveCommitted = !rollBack(connection, error);
                throw error;
            }
            mayHaveCommitted = true;
            connection.commit();
        } catch (Throwable error) {
            if (hasBegun) {
                attempt.fail(error, mayHaveCommitted);
            } else {
                attempt.notStarted();
            }
            throw error;
        }
        attempt.completeWith(json);
        return result;
    }

    /** Work has room for only one checked exception, so the SQLException travels as that one. */
    @SuppressWarnings("unchecked")
    private static <T, E extends Throwable> T call(Attempt attempt, SqlWork<T, E> work, Connection connection)
            throws E, SQLException {
        try {
            return attempt.call(current -> work.run(current, connection));
        } catch (Throwable error) {
            throw (E) error;
        }
    }

    private static boolean rollBack(Connection connection, Throwable cause) {
        try {
            connection.rollback();
            return true;
        } catch (SQLException error) {
            cause.addSuppressed(error);
            return false;
        }
    }

    /** Work that ended the transaction itself would part its effect from the attempt's row. */
    private static Connection lent(Connection connection) {
        return (Connection) Proxy.newProxyInstance(AskingGuard.class.getClassLoader(),
            new Class<?>[] {Connection.class}, (proxy, method, arguments) -> {
                String name = method.getName();
                if (name.equals("commit") || name.equals("rollback") && arguments == null
                        || name.equals("setAutoCommit") && (Boolean) arguments[0]) {
                    throw new SQLException("the guard ends this transaction, so the work cannot call " + name);
                }
                try {
                    return name.equals("close") ? null : method.invoke(connection, arguments);
                } catch (InvocationTargetException error) {
                    throw error.getCause();
                }
            });
    }
}
