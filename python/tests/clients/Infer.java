// An ordinary Java program, which knows nothing of ortshim. It serves six requests on three
// threads, and prints a digest of each output. Its arguments are run options, as KEY=VALUE.

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.nio.FloatBuffer;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

class Infer {
  static final int SIDE = 768;
  static final OrtEnvironment ENV = OrtEnvironment.getEnvironment();

  static String serve(OrtSession session, OrtSession.RunOptions options, int request) throws Exception {
    var pixels = new float[3 * SIDE * SIDE];
    for (int i = 0; i < pixels.length; i++) pixels[i] = (i + request) % 251 / 251f;
    try (var input = OnnxTensor.createTensor(ENV, FloatBuffer.wrap(pixels), new long[] {1, 3, SIDE, SIDE});
        var outputs = session.run(Map.of("input", input), options)) {
      var digest = MessageDigest.getInstance("SHA-256");
      digest.update(((OnnxTensor) outputs.get(0)).getByteBuffer());
      return HexFormat.of().formatHex(digest.digest());
    }
  }

  public static void main(String[] entries) throws Exception {
    var threads = Executors.newFixedThreadPool(3);
    try (var session = ENV.createSession("testdata/unet.onnx"); var options = new OrtSession.RunOptions()) {
      for (var entry : entries) options.addRunConfigEntry(entry.split("=")[0], entry.split("=")[1]);
      var requests = IntStream.range(0, 6).<Callable<String>>mapToObj(i -> () -> serve(session, options, i));
      for (var answer : threads.invokeAll(requests.toList())) System.out.println(answer.get());
    } finally {
      threads.shutdown();
    }
  }
}
