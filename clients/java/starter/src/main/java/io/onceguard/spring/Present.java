package io.onceguard.spring;

import org.springframework.util.ClassUtils;

/** Which of the starter's optional dependencies the application has. */
final class Present {
    static final boolean WEB = has("org.springframework.http.ResponseEntity");
    static final boolean SERVLET = WEB && has("jakarta.servlet.http.HttpServletRequest");
    static final boolean WEBFLUX = WEB && has("reactor.core.publisher.Mono");
    static final String DYNAMIC_DATASOURCE_CLASS = "com.baomidou.dynamic.datasource.tx.DsPropagation";
    static final boolean DYNAMIC_DATASOURCE = has(DYNAMIC_DATASOURCE_CLASS);
    static final boolean DATA_REDIS = has("org.springframework.data.redis.connection.RedisConnectionFactory");
    static final boolean COMMIT_LISTENERS = has("org.springframework.transaction.TransactionExecutionListener");

    private Present() {
    }

    /** For classes that may not be on the class path. */
    static boolean isA(Class<?> type, String name) {
        return has(name) && ClassUtils.resolveClassName(name, Present.class.getClassLoader()).isAssignableFrom(type);
    }

    private static boolean has(String name) {
        return ClassUtils.isPresent(name, Present.class.getClassLoader());
    }
}
