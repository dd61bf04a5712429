package io.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import com.zaxxer.hikari.HikariDataSource;
import io.onceguard.StoreOpenException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** What {@code onceguard.store} makes of the application's own Redis or database. Nothing here connects. */
class StoreUrlTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        redis | host=cache,database=2,password=p@ss/% w | redis://:p%40ss%2F%25%20w@cache:6379/2
        ' Redis ' | port=6380,password=,ssl.enabled=false | redis://localhost:6380/0
        redis?may_forget=true | host=::1,username=ada,password=1,ssl.enabled=true \
            | rediss://ada:1@[::1]:6379/0?may_forget=true
        redis | url=rediss://p%40ss@cache/3,host=other | rediss://:p%40ss@cache:6379/3
        redis | url=redis://ada:1@cache:1,database=4 | redis://ada:1@cache:1/4
        redis | cluster.nodes[0]=a:1,cluster.nodes[1]=b:2 | redis+cluster://a:1,b:2
        redis?replicas=1 | sentinel.master=shop,sentinel.nodes=a:1,sentinel.password=s& \
            | redis+sentinel://a:1/shop/0?sentinel_password=s%26&replicas=1
        redis://other | host=cache | redis://other
        """)
    void redisIsReadFromTheProperties(String store, String properties, String url) {
        assertEquals(url, resolve(store, null,
            Stream.of(properties.split(",")).map(pair -> "spring.data.redis." + pair).toArray(String[]::new)));
    }

    @Test
    void theConnectionFactoryOverridesTheProperties() {
        RedisStandaloneConfiguration one = new RedisStandaloneConfiguration("cache", 1);
        one.setUsername("ada");
        one.setPassword("1");
        assertEquals(List.of("rediss://ada:1@cache:1/0", "redis+cluster://a:1", "redis+sentinel://a:1/shop/0"),
            Stream.of(new LettuceConnectionFactory(one, LettuceClientConfiguration.builder().useSsl().build()),
                    new LettuceConnectionFactory(new RedisClusterConfiguration(List.of("a:1"))),
                    new LettuceConnectionFactory(new RedisSentinelConfiguration("shop", Set.of("a:1"))))
                .map(factory -> resolve("redis", factory, "spring.data.redis.host=other")).toList());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        jdbc:postgresql://db/shop | postgresql://ada:p%40ss@db/shop
        jdbc:p6spy:postgresql://a:1,b:2/shop?ssl=true&currentSchema=sales,public&user=bob \
            | postgresql://bob:p%40ss@a:1,b:2/shop?sslmode=verify-full&table=sales.onceguard_records
        jdbc:mysql://db:3306/ry-vue?serverTimezone=GMT%2B8&sslMode=VERIFY_IDENTITY \
            | mysql://ada:p%40ss@db:3306/ry-vue?tls=true
        jdbc:mariadb://db/shop?useSSL=true&password=1+% | mariadb://ada:1%2B%25@db/shop?tls=true
        """)
    void theDatabaseIsReadFromItsPool(String jdbcUrl, String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(jdbcUrl);
        pool.setUsername("ada");
        pool.setPassword("p@ss");
        DynamicRoutingDataSource routing = new DynamicRoutingDataSource(List.of());
        routing.addDataSource("master", pool);
        for (Object source : List.of(pool, routing, new DriverManagerDataSource(jdbcUrl, "ada", "p@ss"))) {
            assertEquals(url, resolve("datasource", source));
        }
    }

    @Test
    void whatCannotBeKnownIsNeverGuessed() {
        Stream.<Runnable>of(() -> resolve("redis", null), () -> resolve("datasource", null),
            () -> resolve("redis", null, "spring.data.redis.host=a", "spring.redis.redisson.file=redisson.yml"),
            () -> resolve("redis", null, "spring.data.redis.url=redis://secret word@a"),
            () -> resolve("redis", new LettuceConnectionFactory(new RedisStaticMasterReplicaConfiguration("a"))),
            () -> resolve("datasource", new DriverManagerDataSource("jdbc:sqlite:secret.db"))
        ).forEach(mistake -> assertThatThrownBy(mistake::run).isInstanceOf(StoreOpenException.class)
            .hasMessageEndingWith("Set onceguard.store to the store's URL.").hasMessageNotContaining("secret"));
    }

    private static String resolve(String store, Object bean, String... properties) {
        try (GenericApplicationContext context = new GenericApplicationContext()) {
            TestPropertyValues.of(Stream.of(properties).map(pair -> pair.split("=", 2))
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]))).applyTo(context);
            context.refresh();
            if (bean != null) {
                context.getBeanFactory().registerSingleton("own", bean);
            }
            return StoreUrl.resolve(store, context);
        }
    }
}
