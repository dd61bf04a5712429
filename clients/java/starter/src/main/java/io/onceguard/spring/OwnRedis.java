package io.onceguard.spring;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisNode;
import org.springframework.data.redis.connection.RedisPassword;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.util.StringUtils;

/** Where the application's Redis is, in the shape of {@code spring.data.redis}. */
record OwnRedis(@DefaultValue("localhost") String host, @DefaultValue("6379") int port, int database,
        String username, String password, @DefaultValue Ssl ssl, Nodes sentinel, Nodes cluster) {

    record Ssl(Boolean enabled, String bundle) {
    }

    record Nodes(@DefaultValue List<String> nodes, String master, String username, String password) {
    }

    /** Lettuce's or Jedis's factory knows best, since a bean or a test container may have replaced the properties. */
    private static final class Factory {
        static OwnRedis read(ApplicationContext context) {
            RedisConnectionFactory factory = context.getBeanProvider(RedisConnectionFactory.class).getIfUnique();
            DirectFieldAccessor fields = factory == null ? null : new DirectFieldAccessor(factory);
            if (fields == null || !fields.isReadableProperty("standaloneConfig")) {
                return null;
            }
            // The getters leave out the user's name, and give localhost for a kind of set-up that has no one host.
            Object given = Objects.requireNonNullElse(fields.getPropertyValue("configuration"),
                fields.getPropertyValue("standaloneConfig"));
            Ssl ssl = new Ssl((Boolean) PropertyAccessorFactory.forBeanPropertyAccess(factory)
                .getPropertyValue("useSsl"), null);
            RedisConfiguration.WithAuthentication login = (RedisConfiguration.WithAuthentication) given;
            String password = textOf(login.getPassword());
            if (given instanceof RedisStandaloneConfiguration one) {
                return new OwnRedis(one.getHostName(), one.getPort(), one.getDatabase(), login.getUsername(),
                    password, ssl, null, null);
            }
            if (given instanceof RedisSentinelConfiguration watched) {
                Nodes sentinels = new Nodes(addressesOf(watched.getSentinels()), watched.getMaster().getName(),
                    watched.getSentinelUsername(), textOf(watched.getSentinelPassword()));
                return new OwnRedis(null, 0, watched.getDatabase(), login.getUsername(), password, ssl,
                    sentinels, null);
            }
            if (given instanceof RedisClusterConfiguration sharded) {
                return new OwnRedis(null, 0, 0, login.getUsername(), password, ssl, null,
                    new Nodes(addressesOf(sharded.getClusterNodes()), null, null, null));
            }
            throw StoreUrl.cannotDerive("redis", "the application has a " + given.getClass().getSimpleName(), null);
        }

        private static String textOf(RedisPassword password) {
            return password.map(String::new).orElse(null);
        }

        private static List<String> addressesOf(Collection<RedisNode> nodes) {
            return nodes.stream().map(node -> addressOf(node.getHost(), node.getPort())).toList();
        }
    }

    static OwnRedis of(ApplicationContext context) {
        OwnRedis known = Present.DATA_REDIS ? Factory.read(context) : null;
        if (known != null) {
            return known;
        }
        // Redisson, which RuoYi-Vue-Plus has, goes by the properties unless it has a config of its own.
        if (Stream.of("spring.redis.redisson.config", "spring.redis.redisson.file")
                .anyMatch(context.getEnvironment()::containsProperty)) {
            throw StoreUrl.cannotDerive("redis", "Redisson has a config of its own", null);
        }
        Binder binder = Binder.get(context.getEnvironment());
        OwnRedis bound = binder.bind("spring.data.redis", OwnRedis.class).orElse(null);
        String url = binder.bind("spring.data.redis.url", String.class).orElse("");
        if (!url.isBlank()) {
            return at(url.strip(), bound == null ? 0 : bound.database());
        }
        if (bound == null) {
            throw StoreUrl.cannotDerive("redis", "spring.data.redis names no server", null);
        }
        return bound;
    }

    StoreUrl url() {
        boolean hasTls = Objects.requireNonNullElse(ssl.enabled(), StringUtils.hasText(ssl.bundle()));
        String scheme = hasTls ? "rediss" : "redis";
        if (sentinel != null && !sentinel.nodes().isEmpty()) {
            return new StoreUrl(scheme + "+sentinel", username, password, String.join(",", sentinel.nodes()),
                "/" + StoreUrl.encode(sentinel.master()) + "/" + database)
                .with("sentinel_user", sentinel.username()).with("sentinel_password", sentinel.password());
        }
        if (cluster != null && !cluster.nodes().isEmpty()) {
            return new StoreUrl(scheme + "+cluster", username, password, String.join(",", cluster.nodes()), "");
        }
        return new StoreUrl(scheme, username, password, addressOf(host, port), "/" + database);
    }

    /** A record would print its password. */
    @Override
    public String toString() {
        return "OwnRedis";
    }

    /** For Spring, a login with no colon is a password. */
    private static OwnRedis at(String url, int database) {
        try {
            URI parts = new URI(url).parseServerAuthority();
            String[] login = Objects.requireNonNullElse(parts.getUserInfo(), "").split(":", 2);
            String path = Objects.requireNonNullElse(parts.getPath(), "").replace("/", "");
            return new OwnRedis(parts.getHost(), parts.getPort() < 0 ? 6379 : parts.getPort(),
                path.isEmpty() ? database : Integer.parseInt(path), login.length == 2 ? login[0] : null,
                login[login.length - 1], new Ssl("rediss".equals(parts.getScheme()), null), null, null);
        } catch (URISyntaxException | NumberFormatException error) {
            // The error would quote the password.
            throw StoreUrl.cannotDerive("redis", "spring.data.redis.url cannot be read", null);
        }
    }

    private static String addressOf(String host, int port) {
        return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
    }
}
