import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Context;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** grpc-java on both sides of a gateway: GrpcPeer SERVER_PORT GATEWAY_PORT. Prints what it saw. */
public final class GrpcPeer {
  private static final class Text implements MethodDescriptor.Marshaller<String> {
    @Override
    public InputStream stream(String text) {
      return new ByteArrayInputStream(text.getBytes(UTF_8));
    }

    @Override
    public String parse(InputStream bytes) {
      try {
        return new String(bytes.readAllBytes(), UTF_8);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }

  private static final MethodDescriptor<String, String> CREATE =
      MethodDescriptor.newBuilder(new Text(), new Text())
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName("shop.Orders/Create")
          .build();
  private static final List<String> UNAVAILABLE = List.of("UNAVAILABLE");
  private static final Map<String, ?> RETRYING =
      Map.of("maxAttempts", 5.0, "initialBackoff", "0.05s", "maxBackoff", "1s",
          "backoffMultiplier", 2.0, "retryableStatusCodes", UNAVAILABLE);
  private static final Map<String, ?> HEDGING =
      Map.of("maxAttempts", 5.0, "hedgingDelay", "0.1s", "nonFatalStatusCodes", UNAVAILABLE);
  private static final Map<String, Integer> runs = new ConcurrentHashMap<>();

  private static void create(String order, StreamObserver<String> reply) {
    int run = runs.merge(order, 1, Integer::sum);
    if (order.equals("lost")) {
      reply.onError(Status.UNAVAILABLE.asException());
      return;
    }
    try {
      Thread.sleep(order.startsWith("slow") ? 2500 : 0);
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
    reply.onNext(Context.current().isCancelled() ? "cancelled" : "run-" + run);
    reply.onCompleted();
  }

  private static ManagedChannel channel(String port, String kind, Map<String, ?> policy) {
    Map<String, ?> method = Map.of("name", List.of(Map.of("service", "shop.Orders")), kind, policy);
    return Grpc.newChannelBuilder("127.0.0.1:" + port, InsecureChannelCredentials.create())
        .proxyDetector(address -> null)
        .defaultServiceConfig(Map.of("methodConfig", List.of(method)))
        .enableRetry()
        .build();
  }

  private static void call(Channel channel, String key, String order, CallOptions options) {
    Metadata metadata = new Metadata();
    metadata.put(Metadata.Key.of("idempotency-key", Metadata.ASCII_STRING_MARSHALLER), key);
    Channel keyed =
        ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(metadata));
    String seen;
    try {
      seen = ClientCalls.blockingUnaryCall(keyed, CREATE, options, order);
    } catch (StatusRuntimeException error) {
      seen = error.getStatus().getCode().name();
    }
    System.out.println(order + " " + seen + " " + runs.getOrDefault(order, 0));
  }

  public static void main(String[] ports) throws IOException {
    Server server =
        NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", Integer.parseInt(ports[0])))
            .addService(
                ServerServiceDefinition.builder("shop.Orders")
                    .addMethod(CREATE, ServerCalls.asyncUnaryCall(GrpcPeer::create))
                    .build())
            .build()
            .start();
    ManagedChannel retrying = channel(ports[1], "retryPolicy", RETRYING);
    CallOptions usual = CallOptions.DEFAULT;
    call(retrying, "a", "plain", usual);
    call(retrying, "a", "plain", usual.withCompression("gzip"));
    call(retrying, "a", "other", usual);
    call(retrying, "b", "lost", usual);
    call(retrying, "c", "slow", usual.withDeadlineAfter(1, TimeUnit.SECONDS));
    call(retrying, "c", "slow", usual);
    call(channel(ports[1], "hedgingPolicy", HEDGING), "d", "slow-hedged", usual);
    server.shutdownNow();
  }
}
