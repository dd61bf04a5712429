package brokers;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.onceguard.spring.KafkaParking;
import io.onceguard.spring.Once;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.ConsumerFactory;
import org.springframework.kafka.listener.ContainerProperties.AckMode;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import reactor.core.publisher.Mono;

class KafkaTest extends ListenerScenarios {
    record Payment(String no) {
    }

    /** No serializer undoes it, so only the record's own bytes can be parked. */
    public static class PaymentReader implements Deserializer<Payment> {
        @Override
        public Payment deserialize(String topic, byte[] bytes) {
            return new Payment(new String(bytes, StandardCharsets.UTF_8));
        }
    }

    static class Late {
        @Once(group = "billing", key = "#payment.no")
        @KafkaListener(id = "late", topics = "late")
        public void pay(Payment payment) {
            Billing.run(payment.no());
        }
    }

    static class Listeners {
        @Autowired
        private Billing billing;

        @Bean
        static ConcurrentKafkaListenerContainerFactory<Object, Object> byHand(ConsumerFactory<Object, Object> source) {
            ConcurrentKafkaListenerContainerFactory<Object, Object> factory =
                new ConcurrentKafkaListenerContainerFactory<>();
            factory.setConsumerFactory(source);
            factory.getContainerProperties().setAckMode(AckMode.MANUAL);
            return factory;
        }

        @Once(group = "billing", key = "#payment.no")
        @KafkaListener(id = "payments", topics = "payments")
        public void pay(Payment payment) {
            Billing.run(payment.no());
        }

        @KafkaListener(id = "batches", topics = "batches", batch = "true")
        public void payAll(List<Payment> payments) {
            payments.forEach(payment -> billing.charge(payment.no()));
        }

        @Once(group = "billing", key = "#payments[0].no")
        @KafkaListener(id = "guarded-batches", topics = "guarded-batches", batch = "true")
        public void payGuarded(List<Payment> payments) {
            payments.forEach(payment -> Billing.run(payment.no()));
        }

        @Once(group = "billing", key = "#payment.no")
        @KafkaListener(id = "manual", topics = "manual", containerFactory = "byHand")
        public void payByHand(Payment payment, Acknowledgment acknowledgment) {
            Billing.run(payment.no());
            acknowledgment.acknowledge();
        }

        @KafkaListener(id = "manual-batches", topics = "manual-batches", containerFactory = "byHand", batch = "true")
        public void payPoll(ConsumerRecords<Object, Payment> records, Acknowledgment acknowledgment) {
            records.forEach(record -> billing.charge(record.value().no()));
            acknowledgment.acknowledge();
        }

        @Once(group = "billing", key = "#payment.no")
        @KafkaListener(id = "reactive", topics = "reactive")
        public Mono<Void> payLater(Payment payment) {
            return Mono.fromRunnable(() -> Billing.run(payment.no()));
        }

        @Bean
        static ThreadPoolTaskScheduler retryTimer() {
            return new ThreadPoolTaskScheduler();
        }

        @RetryableTopic(attempts = "3")
        @KafkaListener(id = "retried", topics = "retried", properties = AS_TEXT)
        public void payOrRetry(String no) {
            billing.charge(no);
        }

        @RetryableTopic(attempts = "3")
        @KafkaListener(id = "unguarded", topics = "unguarded", properties = AS_TEXT)
        public Mono<Void> notGuarded(String no) {
            return Mono.fromRunnable(() -> Billing.run(no));
        }

        @KafkaListener(id = "failing", topics = "failing")
        public void payThroughService(Payment payment) {
            billing.charge(payment.no());
        }
    }

    private static final String AS_TEXT = "value.deserializer=org.apache.kafka.common.serialization.StringDeserializer";

    private Map<String, Object> broker;

    KafkaTest() {
        super(Listeners.class, Late.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"retried", "unguarded"})
    void theApplicationsOwnRetriesGoOn(String topic) {
        send(topic, List.of(topic + "-never"));
        patiently().until(() -> !recordsOf(topic + "-dlt").isEmpty());
        assertEquals(3, Billing.runsOf(topic + "-never"));
        assertEquals(Map.of(), parked(topic));
    }

    @Override
    String[] startBroker() throws Exception {
        String address = servers.startKafka();
        broker = Map.of("bootstrap.servers", address, "linger.ms", 10_000);
        try (Admin admin = Admin.create(broker)) {
            admin.createTopics(Stream.concat(SOURCES.stream(), Stream.of("failing", "late"))
                .map(name -> new NewTopic(name, 1, (short) 1)).toList()).all().get();
        }
        return new String[] {"spring.kafka.bootstrap-servers=" + address,
            "spring.kafka.consumer.auto-offset-reset=earliest",
            "spring.kafka.consumer.value-deserializer=" + PaymentReader.class.getName(),
            "spring.kafka.consumer.properties.max.poll.interval.ms=10000", "spring.kafka.listener.poll-timeout=500ms"};
    }

    @Override
    void send(String topic, List<String> numbers) {
        try (Producer<String, String> producer =
                new KafkaProducer<>(broker, new StringSerializer(), new StringSerializer())) {
            numbers.forEach(no -> producer.send(new ProducerRecord<>(topic, no)));
        }
    }

    @Override
    void awaitAcknowledged(String topic) {
        TopicPartition partition = new TopicPartition(topic, 0);
        try (Admin admin = Admin.create(broker); Consumer<String, String> consumer = consumer()) {
            long end = consumer.endOffsets(List.of(partition)).get(partition);
            patiently().alias(topic).until(() -> {
                OffsetAndMetadata committed =
                    admin.listConsumerGroupOffsets(topic).partitionsToOffsetAndMetadata().get().get(partition);
                return committed != null && committed.offset() == end;
            });
        }
    }

    @Override
    Map<String, Map<String, String>> parked(String topic) {
        return recordsOf(topic + ".parked");
    }

    private Map<String, Map<String, String>> recordsOf(String topic) {
        Map<String, Map<String, String>> parked = new HashMap<>();
        try (Consumer<String, String> consumer = consumer()) {
            List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
                .map(found -> new TopicPartition(found.topic(), found.partition())).toList();
            consumer.assign(partitions);
            consumer.endOffsets(partitions).forEach((partition, end) -> {
                while (consumer.position(partition) < end) {
                    consumer.poll(Duration.ofMillis(100)).forEach(record -> {
                        Map<String, String> headers = new HashMap<>();
                        record.headers().forEach(header -> headers.put(header.key(), new String(header.value())));
                        parked.put(record.value(), headers);
                    });
                }
            });
        }
        return parked;
    }

    @Override
    int sendAgain(String topic) throws Exception {
        ConsumerFactory<?, ?> consumerFactory = application.getBean(ConsumerFactory.class);
        int moved = new KafkaParking(consumerFactory).sendAgain(topic);
        return moved;
    }

    private Consumer<String, String> consumer() {
        return new KafkaConsumer<>(Map.of("bootstrap.servers", broker.get("bootstrap.servers"),
            "auto.offset.reset", "earliest"), new StringDeserializer(), new StringDeserializer());
    }
}
