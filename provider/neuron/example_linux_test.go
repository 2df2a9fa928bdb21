package neuron_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/provider/neuron"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	neff, err := os.ReadFile("graph.neff")
	check(err)
	pixels := make([]float32, 3*224*224)

	runtime, err := neuron.Open("")
	check(err)
	core, err := runtime.Core(0)
	check(err)
	model, err := core.Load(neff) // model.Inputs() and model.Outputs() describe it
	check(err)
	defer model.Close()

	x, errX := neuron.FromSlice(core, "input0", neuron.Device, pixels)
	y, errY := core.NewTensor("output0", neuron.Device, dtype.Float32, 1000)
	var in, out neuron.TensorSet // each keeps its tensors alive
	check(errors.Join(errX, errY, in.Add(x), out.Add(y)))
	check(model.Execute(&in, &out))
	scores, err := neuron.ReadAll[float32](y)
	check(errors.Join(err, in.Close(), out.Close(), x.Close(), y.Close()))

	fmt.Println(scores[0])
}
