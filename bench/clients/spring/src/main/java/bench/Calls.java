package bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.onceguard.spring.Once;
import io.onceguard.spring.RepeatSubmit;
import io.onceguard.spring.RepeatSubmitException;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.stereotype.Component;
import org.springframework.util.DigestUtils;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/**
 * Times the starter beside a plain SET NX aspect; main.py describes the output. With a store's URL after the number of
 * calls, it measures {@link Memory} instead.
 */
@SpringBootApplication
public class Calls {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final AtomicInteger RUNS = new AtomicInteger();

    public record Order(int no, String sku) {
    }

    public record Row(String name, List<Double> first, List<Double> duplicate) {
        Row(String name) {
            this(name, new ArrayList<>(), new ArrayList<>());
        }
    }

    @Component
    public static class Orders {
        public int bySetNx(Order order) {
            return RUNS.incrementAndGet();
        }

        @RepeatSubmit(interval = 60_000)
        public int byRepeatSubmit(Order order) {
            return RUNS.incrementAndGet();
        }

        @Once(group = "bench", key = "#order.no")
        public int byOnce(Order order) {
            return RUNS.incrementAndGet();
        }
    }

    /** One write before the work, and none after a success: no lease, owner or result. */
    @Aspect
    @Component
    public static class SetNx {
        private final StringRedisTemplate redis;

        SetNx(StringRedisTemplate redis) {
            this.redis = redis;
        }

        @Around("execution(* bench.Calls.Orders.bySetNx(..))")
        public Object guard(ProceedingJoinPoint call) throws Throwable {
            HttpServletRequest request =
                ((ServletRequestAttributes) RequestContextHolder.currentRequestAttributes()).getRequest();
            String text = request.getHeader("Authorization") + JSON.writeValueAsString(call.getArgs());
            String key = request.getRequestURI() + DigestUtils.md5DigestAsHex(text.getBytes(StandardCharsets.UTF_8));
            if (!redis.opsForValue().setIfAbsent(key, "", Duration.ofMinutes(1))) {
                throw new UnsupportedOperationException("duplicate");
            }
            return call.proceed();
        }
    }

    public static void main(String[] arguments) throws Exception {
        int calls = Integer.parseInt(arguments[0]);
        if (arguments.length > 1) {
            Memory.measure(arguments[1], calls);
            return;
        }
        MockHttpServletRequest request = new MockHttpServletRequest("POST", "/orders");
        request.addHeader("Authorization", "Bearer ada");
        RequestContextHolder.setRequestAttributes(new ServletRequestAttributes(request));
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(Calls.class)
                .web(WebApplicationType.NONE)
                .properties("logging.level.root=off", "spring.main.banner-mode=off").run()) {
            Orders orders = context.getBean(Orders.class);
            List<Map.Entry<Row, Consumer<Order>>> ways = List.of(
                Map.entry(new Row("Spring `@Once`"), orders::byOnce),
                Map.entry(new Row("Spring `@RepeatSubmit`"), orders::byRepeatSubmit),
                Map.entry(new Row("Spring, a plain `SET NX` aspect"), orders::bySetNx));
            // They take turns, so that the machine's noise falls on all alike.
            for (int no = -3 * calls; no < calls; no++) {
                for (Map.Entry<Row, Consumer<Order>> way : ways) {
                    time(way.getValue(), new Order(no, "tea"), way.getKey().first());
                    time(way.getValue(), new Order(no, "tea"), way.getKey().duplicate());
                }
            }
            if (RUNS.get() != 4 * calls * ways.size()) {
                throw new IllegalStateException("the work ran " + RUNS + " times");
            }
            for (Map.Entry<Row, Consumer<Order>> way : ways) {
                System.out.println(JSON.writeValueAsString(way.getKey()));
            }
        }
    }

    private static void time(Consumer<Order> work, Order order, List<Double> times) {
        long start = System.nanoTime();
        try {
            work.accept(order);
        } catch (RepeatSubmitException | UnsupportedOperationException expected) {
            // A refused duplicate. The count of runs is checked at the end.
        }
        if (order.no() >= 0) {
            times.add((System.nanoTime() - start) / 1000.0);
        }
    }
}
