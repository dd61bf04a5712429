package io.onceguard.spring;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;

/** Turns the application's primary data source into a store's URL. The store makes connections of its own. */
final class OwnDatabase {
    /** A class of data source, with the names of its properties for the URL and for the driver's settings. */
    private record Pool(String className, String url, String settings) {
    }

    private static final List<Pool> POOLS = List.of(
        new Pool("com.zaxxer.hikari.HikariDataSource", "jdbcUrl", "dataSourceProperties"),
        new Pool("com.alibaba.druid.pool.DruidDataSource", "url", "connectProperties"),
        new Pool("org.springframework.jdbc.datasource.AbstractDriverBasedDataSource", "url", "connectionProperties"));
    private static final Pattern JDBC_URL = Pattern.compile("jdbc:(?:p6spy:)?(?<kind>postgresql|mysql|mariadb)://"
        + "(?<hosts>[\\w.:,\\[\\]-]+)(?<path>/[^?]+)\\??(?<query>.*)");

    private final DataSource source;
    private final Map<String, String> settings = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    private OwnDatabase(DataSource source) {
        this.source = source;
    }

    static StoreUrl urlOf(ApplicationContext context) {
        DataSource source = context.getBeanProvider(DataSource.class).getIfUnique();
        if (source == null) {
            throw cannotDerive("the application has no primary DataSource", null);
        }
        try {
            for (Pool pool : POOLS) {
                Class<?> type = ClassUtils.isPresent(pool.className(), context.getClassLoader())
                    ? ClassUtils.resolveClassName(pool.className(), context.getClassLoader()) : null;
                // Unwrapping a routing data source, as RuoYi has, leads to its primary.
                if (type != null && source.isWrapperFor(type)) {
                    return new OwnDatabase(source)
                        .read(pool, PropertyAccessorFactory.forBeanPropertyAccess(source.unwrap(type)));
                }
            }
        } catch (SQLException error) {
            throw cannotDerive("the DataSource fails (" + error.getMessage() + ")", error);
        }
        throw cannotDerive("the DataSource is neither HikariCP's nor Druid's", null);
    }

    private StoreUrl read(Pool pool, BeanWrapper bean) throws SQLException {
        Matcher url = JDBC_URL.matcher(String.valueOf(bean.getPropertyValue(pool.url())).strip());
        if (!url.matches()) {
            throw cannotDerive("its URL is not of the form jdbc:postgresql, mysql or mariadb://HOST/DATABASE", null);
        }
        if (bean.getPropertyValue(pool.settings()) instanceof Map<?, ?> given) {
            given.forEach((name, value) -> settings.put(name.toString(), value.toString()));
        }
        Map.of("user", "username", "password", "password", "currentSchema", "schema").forEach((name, property) -> {
            if (bean.isReadableProperty(property) && bean.getPropertyValue(property) instanceof String value) {
                settings.put(name, value);
            }
        });
        for (String pair : url.group("query").split("&")) {
            String[] parts = pair.split("=", 2);
            String value = parts.length == 1 ? "true" : parts[1];
            // MariaDB's driver alone takes values as they stand.
            settings.put(parts[0],
                url.group("kind").equals("mariadb") ? value : URLDecoder.decode(value, StandardCharsets.UTF_8));
        }
        StoreUrl store = new StoreUrl(url.group("kind"), settings.get("user"), settings.get("password"),
            url.group("hosts"), url.group("path"));
        return url.group("kind").equals("postgresql") ? forPostgres(store)
            : forMysql(store, url.group("kind").equals("mariadb"));
    }

    private StoreUrl forPostgres(StoreUrl store) {
        String mode = settings.getOrDefault("sslmode", is("ssl", "true") ? "verify-full" : "");
        String schema = settings.getOrDefault("currentSchema", "").split(",")[0].strip().toLowerCase(Locale.ROOT);
        return store.with("sslmode", mode.toLowerCase(Locale.ROOT))
            .with("tls_ca", mode.matches("(?i)verify.*") ? settings.get("sslrootcert") : null)
            .with("table", schema.isEmpty() ? null : schema + ".onceguard_records");
    }

    /** The store's connections are to be as safe as the application's. */
    private StoreUrl forMysql(StoreUrl store, boolean isMariadbDriver) throws SQLException {
        boolean verifies = is("sslMode", "verify.*") || is("verifyServerCertificate", "true") || isMariadbDriver
            && (is("sslMode", "true") || is("useSsl", "true") && !is("trustServerCertificate", "true"));
        if (verifies) {
            return store.with("tls", "true");
        }
        // By default MySQL's driver encrypts if the server offers it, so only a connection can tell.
        try (Connection connection = source.getConnection(); Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("SHOW SESSION STATUS LIKE 'Ssl_cipher'")) {
            boolean isEncrypted = row.next() && !Objects.requireNonNullElse(row.getString(2), "").isEmpty();
            return store.with("tls_verify", isEncrypted ? "false" : null);
        }
    }

    private boolean is(String name, String pattern) {
        return settings.getOrDefault(name, "").matches("(?i)" + pattern);
    }

    private static RuntimeException cannotDerive(String why, Throwable cause) {
        return StoreUrl.cannotDerive("datasource", why, cause);
    }
}
