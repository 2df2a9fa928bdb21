// Command voice prints when someone speaks in a WAV file, with Silero VAD. It
// reads 32 ms at a time, in constant memory, and prints each stretch of speech
// as it ends: start and end in seconds, which Audacity imports as labels.
//
//	go run ./voice silero_vad.onnx meeting.wav
//
// The model is src/silero_vad/data/silero_vad.onnx in github.com/snakers4/silero-vad.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: voice silero_vad.onnx FILE.wav\nThe model is in github.com/snakers4/silero-vad, under src/silero_vad/data.")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

// The model judges 32 ms of sound at a time, led in by the 4 ms before it.
const (
	rate    = 16000
	frame   = 512
	overlap = 64
	step    = frame * time.Second / rate
)

func run(ctx context.Context, w io.Writer, model, file string) error {
	sound, err := openWAV(file)
	if err != nil {
		return err
	}
	defer sound.Close()
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return err
	}
	session, err := rt.Load(model, ortshim.WithThreads(1))
	if err != nil {
		return err
	}
	defer session.Close()

	speech := segmenter{found: func(start, end time.Duration) {
		fmt.Fprintf(w, "%.2f\t%.2f\tspeech\n", start.Seconds(), end.Seconds())
	}}
	defer speech.flush()
	return listen(ctx, session, sound, speech.add)
}

// listen calls heard with the probability of speech in each frame of the sound.
func listen(ctx context.Context, session *ortshim.Session, sound *wavFile, heard func(float32)) error {
	// The model remembers what it has heard in a state, which each run hands to the next.
	silence, err := tensor.FromSlice(make([]float32, 2*128), 2, 1, 128)
	if err != nil {
		return err
	}
	stream, err := session.NewState(ortshim.Carry{Output: "stateN", Input: "state", Initial: silence})
	if err != nil {
		return err
	}
	defer stream.Close()

	// The input shares the memory of window, so to refill one is to refill the other.
	window := make([]float32, overlap+frame)
	in := ortshim.Inputs{}
	if in["input"], err = tensor.FromSlice(window, 1, len(window)); err != nil {
		return err
	}
	if in["sr"], err = tensor.FromSlice([]int64{rate}); err != nil {
		return err
	}

	for sound.read(window[overlap:]) {
		out, err := stream.Run(ctx, in)
		if err != nil {
			return err
		}
		probability, err := tensor.ToSlice[float32](out["output"])
		out.Close()
		if err != nil {
			return err
		}
		heard(probability[0])
		copy(window, window[frame:])
	}
	return sound.err()
}

// A segmenter joins frames into stretches of speech. It takes more to start one
// than to keep it going, and a short pause does not end it.
type segmenter struct {
	found           func(start, end time.Duration)
	now, start, end time.Duration
	speaking        bool
}

func (s *segmenter) add(probability float32) {
	const begin, sustain, pause = 0.5, 0.35, 300 * time.Millisecond
	if !s.speaking && probability >= begin {
		s.speaking, s.start = true, s.now
	}
	s.now += step
	if probability >= sustain {
		s.end = s.now
	} else if s.now-s.end >= pause {
		s.flush()
	}
}

func (s *segmenter) flush() {
	if s.speaking {
		s.found(s.start, s.end)
	}
	s.speaking = false
}
