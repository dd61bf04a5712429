package io.onceguard.spring;

import io.micrometer.core.instrument.MeterRegistry;
import io.onceguard.AttemptTable;
import io.onceguard.Codec;
import io.onceguard.Listener;
import io.onceguard.Onceguard;
import io.onceguard.Outcome;
import java.util.Optional;
import javax.sql.DataSource;
import org.springframework.aop.Advisor;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.Ordered;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.util.StringUtils;

/** Advisors of equal order run as they were declared, so this comes after Boot 3's or 4's transactions. */
@AutoConfiguration(afterName = {
    "org.springframework.boot.autoconfigure.transaction.TransactionAutoConfiguration",
    "org.springframework.boot.transaction.autoconfigure.TransactionAutoConfiguration"})
@EnableConfigurationProperties(OnceguardProperties.class)
@Import(OnceguardAutoConfiguration.Proxies.class)
public class OnceguardAutoConfiguration {
    @Bean
    @ConditionalOnMissingBean
    Onceguard onceguard(OnceguardProperties properties, ApplicationContext beans) {
        Onceguard.Builder client = Onceguard.builder().timeout(properties.timeout());
        boolean hasUrl = StringUtils.hasText(properties.url());
        if (hasUrl) {
            client.url(properties.url());
        }
        // Spring binds $ONCEGUARD_STORE to this property too, and that gives way to a service that is named.
        String store = properties.store();
        if (StringUtils.hasText(store) && !(store.equals(System.getenv("ONCEGUARD_STORE"))
                && (hasUrl || StringUtils.hasText(System.getenv("ONCEGUARD_CLAIMS_URL"))))) {
            client.store(StoreUrl.resolve(store, beans));
        }
        Optional.ofNullable(properties.namespace()).ifPresent(client::namespace);
        Optional.ofNullable(properties.formerNamespace()).ifPresent(client::formerNamespace);
        Optional.ofNullable(properties.encryptionKeys()).ifPresent(client::encryptionKeys);
        Optional.ofNullable(properties.token()).ifPresent(client::token);
        if (properties.sslBundle() != null) {
            client.tls(beans.getBean(SslBundles.class).getBundle(properties.sslBundle()).createSslContext());
        }
        beans.getBeanProvider(Codec.class).ifAvailable(client::codec);
        beans.getBeanProvider(Listener.class).ifAvailable(client::listener);
        return client.build();
    }

    @Bean
    @Lazy
    @ConditionalOnMissingBean
    AttemptTable onceguardAttemptTable(DataSource dataSource, ObjectProvider<Codec> codec) {
        // The proxy would give a question the connection of its caller's transaction.
        DataSource primary = dataSource instanceof TransactionAwareDataSourceProxy proxy ? proxy.getTargetDataSource()
            : dataSource;
        return new AttemptTable(primary, codec.getIfAvailable(Codec::standard));
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static GuardedMethods onceguardMethods(ApplicationContext context) {
        return new GuardedMethods(context);
    }

    /** Inside method security, so that a replay is authorised too, and outside the transaction. */
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor onceguardOuterAdvisor(GuardedMethods methods) {
        return GuardedMethods.advisor(methods::intercept, Ordered.LOWEST_PRECEDENCE - 1);
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor onceguardInnerAdvisor() {
        return GuardedMethods.INNER;
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    @ConditionalOnClass(name = Present.DYNAMIC_DATASOURCE_CLASS)
    static Advisor onceguardDynamicTransactionAdvisor() {
        return DynamicTransactions.advisor();
    }

    /** With spring.aop.auto=false, the annotations would otherwise do nothing. */
    static class Proxies implements ImportBeanDefinitionRegistrar {
        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnProperty(name = "onceguard.answer-refusals", matchIfMissing = true)
    static class Web {
        @Bean
        RefusalAdvice.Servlet onceguardRefusalAdvice(ApplicationContext context, OnceguardProperties properties) {
            return new RefusalAdvice.Servlet(new RefusalAdvice(context, properties.envelopes()));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class WebFlux {
        @Bean
        WebFluxRequests onceguardRequestFilter() {
            return new WebFluxRequests();
        }

        @Bean
        @ConditionalOnProperty(name = "onceguard.answer-refusals", matchIfMissing = true)
        RefusalAdvice.WebFlux onceguardRefusalAdvice(ApplicationContext context, OnceguardProperties properties) {
            return new RefusalAdvice.WebFlux(new RefusalAdvice(context, properties.envelopes()));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.kafka.config.KafkaListenerEndpointRegistry")
    static class Kafka {
        @Bean
        BeforeListenersStart onceguardKafkaListeners(ApplicationContext context) {
            return new BeforeListenersStart(() -> KafkaListeners.install(context));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry")
    static class Rabbit {
        @Bean
        BeforeListenersStart onceguardRabbitListeners(ApplicationContext context) {
            return new BeforeListenersStart(() -> RabbitListeners.install(context));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    static class Metrics {
        @Bean
        @ConditionalOnMissingBean
        Listener onceguardCounters(ObjectProvider<MeterRegistry> registry) {
            return new Listener() {
                private volatile MeterRegistry found;

                @Override
                public void onOutcome(String group, Outcome outcome) {
                    count("onceguard.claims", "group", group, "outcome", outcome.code());
                }

                @Override
                public void onLeaseLost(String group) {
                    count("onceguard.leases.lost", "group", group);
                }

                private void count(String name, String... tags) {
                    found = found == null ? registry.getIfUnique() : found;
                    if (found != null) {
                        found.counter(name, tags).increment();
                    }
                }
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    @ConditionalOnProperty(name = "management.health.onceguard.enabled", matchIfMissing = true)
    static class Boot3Health {
        @Bean
        org.springframework.boot.actuate.health.HealthIndicator onceguardHealthIndicator(Onceguard client) {
            return () -> org.springframework.boot.actuate.health.Health.status(statusOf(client)).build();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.health.contributor.HealthIndicator.class)
    @ConditionalOnProperty(name = "management.health.onceguard.enabled", matchIfMissing = true)
    static class Boot4Health {
        @Bean
        org.springframework.boot.health.contributor.HealthIndicator onceguardHealthIndicator(Onceguard client) {
            return () -> org.springframework.boot.health.contributor.Health.status(statusOf(client)).build();
        }
    }

    private static String statusOf(Onceguard client) {
        return client.isReady() ? "UP" : "DOWN";
    }
}
