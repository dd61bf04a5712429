package io.onceguard.spring;

import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.amqp.core.MessageListener;
import org.springframework.amqp.rabbit.config.AbstractRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.config.ContainerCustomizer;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ApplicationContext;

/** Puts a {@link RabbitHandover} between each container and its listener. */
final class RabbitListeners {
    private RabbitListeners() {
    }

    @SuppressWarnings("unchecked")
    static void install(ApplicationContext context) {
        Stream<Object> annotated = context.getBeanProvider(RabbitListenerEndpointRegistry.class).stream()
            .flatMap(registry -> registry.getListenerContainers().stream());
        Stream.concat(annotated, context.getBeansOfType(AbstractMessageListenerContainer.class, false, false).values()
            .stream()).distinct().forEach(found -> {
                if (found instanceof AbstractMessageListenerContainer container) {
                    wrap(container);
                }
            });
        context.getBeansOfType(AbstractRabbitListenerContainerFactory.class, false, false).values()
            .forEach(RabbitListeners::wrapLaterOnes);
    }

    /** A factory has room for one customizer, and no getter for the application's own. */
    @SuppressWarnings("unchecked")
    private static <C extends AbstractMessageListenerContainer> void wrapLaterOnes(
            AbstractRabbitListenerContainerFactory<C> factory) {
        ContainerCustomizer<C> own =
            (ContainerCustomizer<C>) new DirectFieldAccessor(factory).getPropertyValue("containerCustomizer");
        factory.setContainerCustomizer(container -> {
            if (own != null) {
                own.configure(container);
            }
            wrap(container);
        });
    }

    private static void wrap(AbstractMessageListenerContainer container) {
        if (container.getMessageListener() == null) {
            return;
        }
        ProxyFactory proxy = new ProxyFactory(container.getMessageListener());
        proxy.addAdvice((MethodInterceptor) call -> {
            if (!call.getMethod().getName().startsWith("onMessage")) {
                return call.proceed();
            }
            new RabbitHandover(container, call).run();
            return null;
        });
        container.setupMessageListener((MessageListener) proxy.getProxy());
    }
}
