package io.onceguard.spring;

import java.lang.reflect.Proxy;
import java.time.Clock;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ApplicationContext;
import org.springframework.kafka.config.AbstractKafkaListenerContainerFactory;
import org.springframework.kafka.config.ContainerCustomizer;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.listener.AbstractMessageListenerContainer;
import org.springframework.kafka.listener.DelegatingMessageListener;
import org.springframework.kafka.listener.adapter.KafkaBackoffAwareMessageListenerAdapter;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Puts a {@link KafkaHandover} between each container and its listener. */
final class KafkaListeners {
    /** The container knows the adapter of retry topics by its class. All its calls end in this one method. */
    private static final class RetryTopicListener<K, V> extends KafkaBackoffAwareMessageListenerAdapter<K, V> {
        private final AbstractMessageListenerContainer<?, ?> container;
        private final KafkaBackoffAwareMessageListenerAdapter<K, V> adapter;

        RetryTopicListener(AbstractMessageListenerContainer<?, ?> container,
                KafkaBackoffAwareMessageListenerAdapter<K, V> adapter) {
            super(adapter.getDelegate(), backOff -> { }, container.getListenerId(), Clock.systemUTC());
            this.container = container;
            this.adapter = adapter;
        }

        @Override
        public void onMessage(ConsumerRecord<K, V> record, Acknowledgment acknowledgment, Consumer<?, ?> consumer) {
            try {
                new KafkaHandover(container, new Object[] {record, acknowledgment, consumer}, same -> {
                    adapter.onMessage(record, acknowledgment, consumer);
                    return null;
                }).run();
            } catch (Throwable error) {
                ReflectionUtils.rethrowRuntimeException(error);
            }
        }
    }

    private KafkaListeners() {
    }

    @SuppressWarnings("unchecked")
    static void install(ApplicationContext context) {
        Stream<Object> annotated = context.getBeanProvider(KafkaListenerEndpointRegistry.class).stream()
            .flatMap(registry -> registry.getListenerContainers().stream());
        Stream.concat(annotated, context.getBeansOfType(AbstractMessageListenerContainer.class, false, false).values()
            .stream()).distinct().forEach(found -> {
                if (found instanceof AbstractMessageListenerContainer<?, ?> container) {
                    wrap(container);
                }
            });
        context.getBeansOfType(AbstractKafkaListenerContainerFactory.class, false, false).values()
            .forEach(KafkaListeners::wrapLaterOnes);
    }

    /** A factory has room for one customizer, and no getter for the application's own. */
    @SuppressWarnings("unchecked")
    private static <C extends AbstractMessageListenerContainer<K, V>, K, V> void wrapLaterOnes(
            AbstractKafkaListenerContainerFactory<C, K, V> factory) {
        ContainerCustomizer<K, V, C> own =
            (ContainerCustomizer<K, V, C>) new DirectFieldAccessor(factory).getPropertyValue("containerCustomizer");
        factory.setContainerCustomizer(container -> {
            if (own != null) {
                own.configure(container);
            }
            wrap(container);
        });
    }

    /**
     * The container tells what a listener can do by its interfaces, and looks through one that delegates. It does not
     * look through a proxy of Spring's AOP, and would then lose the failures of asynchronous listeners.
     */
    private static void wrap(AbstractMessageListenerContainer<?, ?> container) {
        Object listener = container.getContainerProperties().getMessageListener();
        if (listener == null) {
            return;
        }
        if (listener instanceof KafkaBackoffAwareMessageListenerAdapter<?, ?> adapter) {
            container.setupMessageListener(new RetryTopicListener<>(container, adapter));
            return;
        }
        Set<Class<?>> interfaces = new LinkedHashSet<>(ClassUtils.getAllInterfacesAsSet(listener));
        interfaces.add(DelegatingMessageListener.class);
        container.setupMessageListener(Proxy.newProxyInstance(listener.getClass().getClassLoader(),
            interfaces.toArray(Class<?>[]::new), (proxy, method, arguments) -> {
                KafkaHandover.Listener target =
                    given -> AopUtils.invokeJoinpointUsingReflection(listener, method, given);
                return switch (method.getName()) {
                    case "getDelegate" -> listener;
                    case "onMessage" -> {
                        new KafkaHandover(container, arguments, target).run();
                        yield null;
                    }
                    default -> target.call(arguments == null ? new Object[0] : arguments);
                };
            }));
    }
}
