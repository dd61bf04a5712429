package brokers;

import com.rabbitmq.client.Channel;
import com.rabbitmq.client.GetResponse;
import io.onceguard.spring.Once;
import io.onceguard.spring.RabbitParking;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.amqp.support.AmqpHeaders;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.Lifecycle;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.handler.annotation.Header;
import reactor.core.publisher.Mono;

class RabbitTest extends ListenerScenarios {
    static class Late {
        @Once(group = "billing", key = "#no")
        @RabbitListener(id = "late", queues = "late")
        public void pay(String no) {
            Billing.run(no);
        }
    }

    static class Listeners {
        @Autowired
        private Billing billing;

        @Bean
        static SimpleRabbitListenerContainerFactory inBatches(ConnectionFactory connections) {
            SimpleRabbitListenerContainerFactory factory = new SimpleRabbitListenerContainerFactory();
            factory.setConnectionFactory(connections);
            factory.setBatchListener(true);
            factory.setConsumerBatchEnabled(true);
            factory.setBatchSize(10);
            factory.setReceiveTimeout(300L);
            return factory;
        }

        @Once(group = "billing", key = "#no")
        @RabbitListener(id = "payments", queues = "payments")
        public void pay(String no) {
            Billing.run(no);
        }

        @RabbitListener(id = "batches", queues = "batches", containerFactory = "inBatches")
        public void payAll(List<String> numbers) {
            numbers.forEach(billing::charge);
        }

        @Once(group = "billing", key = "#numbers[0]")
        @RabbitListener(id = "guarded-batches", queues = "guarded-batches", containerFactory = "inBatches")
        public void payGuarded(List<String> numbers) {
            numbers.forEach(Billing::run);
        }

        @Once(group = "billing", key = "#no")
        @RabbitListener(id = "manual", queues = "manual", ackMode = "MANUAL")
        public void payByHand(String no, Channel channel, @Header(AmqpHeaders.DELIVERY_TAG) long tag)
                throws IOException {
            Billing.run(no);
            channel.basicAck(tag, false);
        }

        @RabbitListener(id = "manual-batches", queues = "manual-batches", containerFactory = "inBatches",
            ackMode = "MANUAL")
        public void payAllByHand(List<Message> messages, Channel channel) throws IOException {
            for (Message message : messages) {
                billing.charge(new String(message.getBody(), StandardCharsets.UTF_8));
                channel.basicAck(message.getMessageProperties().getDeliveryTag(), false);
            }
        }

        @Once(group = "billing", key = "#no")
        @RabbitListener(id = "reactive", queues = "reactive", ackMode = "MANUAL")
        public Mono<Void> payLater(String no) {
            return Mono.fromRunnable(() -> Billing.run(no));
        }

        @RabbitListener(id = "failing", queues = "failing")
        public void payThroughService(String no) {
            billing.charge(no);
        }
    }

    private Channel channel;

    RabbitTest() {
        super(Listeners.class, Late.class);
    }

    @Override
    String[] startBroker() throws Exception {
        int port = servers.startRabbit();
        com.rabbitmq.client.ConnectionFactory factory = new com.rabbitmq.client.ConnectionFactory();
        factory.setHost("127.0.0.1");
        factory.setPort(port);
        factory.setAutomaticRecoveryEnabled(false);
        channel = factory.newConnection().createChannel();
        channel.confirmSelect();
        for (String queue : Stream.concat(SOURCES.stream(), Stream.of("failing", "late")).toList()) {
            // RabbitMQ 4's default, after which it drops a message.
            channel.queueDeclare(queue, true, false, false, Map.of("x-queue-type", "quorum", "x-delivery-limit", 20));
        }
        return new String[] {"spring.rabbitmq.host=127.0.0.1", "spring.rabbitmq.port=" + port};
    }

    @Override
    void send(String queue, List<String> numbers) throws Exception {
        for (String no : numbers) {
            channel.basicPublish("", queue, com.rabbitmq.client.MessageProperties.TEXT_PLAIN,
                no.getBytes(StandardCharsets.UTF_8));
        }
        channel.waitForConfirmsOrDie();
    }

    /** The broker counts a message that is not acknowledged only once its consumer has gone. */
    @Override
    void awaitAcknowledged(String queue) {
        Lifecycle container = application.getBean(RabbitListenerEndpointRegistry.class).getListenerContainer(queue);
        patiently().alias(queue).pollDelay(Duration.ofMillis(700)).pollInterval(Duration.ofSeconds(1)).until(() -> {
            container.stop();
            Thread.sleep(300);
            long left = channel.messageCount(queue);
            container.start();
            return left == 0;
        });
    }

    @Override
    Map<String, Map<String, String>> parked(String queue) throws Exception {
        Map<String, Map<String, String>> parked = new HashMap<>();
        Channel reader = channel.getConnection().createChannel();
        try {
            reader.queueDeclarePassive(queue + ".parked");
        } catch (IOException missing) {
            return parked;
        }
        // Closing the channel puts them back.
        try (reader) {
            for (GetResponse got; (got = reader.basicGet(queue + ".parked", false)) != null;) {
                Map<String, String> headers = new HashMap<>();
                got.getProps().getHeaders().forEach((name, value) -> headers.put(name, value.toString()));
                parked.put(new String(got.getBody(), StandardCharsets.UTF_8), headers);
            }
        }
        patiently().until(() -> channel.messageCount(queue + ".parked") == parked.size());
        return parked;
    }

    @Override
    int sendAgain(String queue) throws Exception {
        ConnectionFactory connectionFactory = application.getBean(ConnectionFactory.class);
        int moved = new RabbitParking(connectionFactory).sendAgain(queue);
        return moved;
    }
}
