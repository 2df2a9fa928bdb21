// An ordinary onnxruntime-node program, which knows nothing of ortshim. For each
// side it is given, it prints a digest of the output or the error.
const { createHash } = require("node:crypto");
const ort = require("onnxruntime-node");

async function main(sides) {
  const session = await ort.InferenceSession.create("testdata/unet.onnx", { logSeverityLevel: 4 });
  for (const side of sides) {
    const pixels = new Float32Array(3 * side * side).map((_, i) => (i % 251) / 251);
    try {
      const { output } = await session.run({ input: new ort.Tensor(pixels, [1, 3, side, side]) });
      console.log(createHash("sha256").update(output.data).digest("hex"));
    } catch (error) {
      console.log(JSON.stringify(error.message));
    }
  }
}

main(process.argv.slice(2).map(Number));
