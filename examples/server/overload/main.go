// Command overload compares the embedding server on ortshim with the same
// server on ORT's own arena, when 64 clients send it requests of mixed sizes.
//
//	go run ./overload
//
// Each set-up gets a fresh process and the same requests in the same order. An
// answer is right if it has the same bytes as stock ORT's to that request alone.
// The smallest cap that a set-up can live with is the most resident memory that
// its process ever had, loading included. That comes from /proc, so this needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/bytesize"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) == 3 && os.Args[1] == "serve" {
		if err := serve(os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	model := flag.String("model", "", "as for the server")
	limits := flag.String("limits", "256MiB,384MiB,512MiB", "ortshim's limits")
	workers := flag.String("workers", "1,2,4,0", "stock's caps on concurrent runs; 0 is none")
	rounds := flag.Int("rounds", 6, "how many times to send each request of the mix")
	patience := flag.Duration("patience", time.Minute, "the most time for one set-up")
	flag.Parse()

	setups, err := parseSetups(*model, *limits, *workers)
	if err == nil && *rounds < 1 {
		err = errors.New("-rounds must be 1 or more")
	}
	if err == nil {
		err = compare(*model, setups, *rounds, *patience)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parseSetups(model, limits, workers string) (setups []setup, err error) {
	comma := func(r rune) bool { return r == ',' }
	for text := range strings.FieldsFuncSeq(workers, comma) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return nil, fmt.Errorf("-workers: %q is not a count", text)
		}
		// Runs share the cores, where the server would give each of them all.
		setups = append(setups, setup{Model: model, Workers: n, Threads: max(1, runtime.NumCPU()/max(n, 1))})
	}
	for text := range strings.FieldsFuncSeq(limits, comma) {
		limit, err := bytesize.Parse(text)
		if err != nil || limit == 0 {
			return nil, fmt.Errorf("-limits: %q is not a size above zero", text)
		}
		setups = append(setups, setup{Model: model, Limit: limit})
	}
	return setups, nil
}

func compare(model string, setups []setup, rounds int, patience time.Duration) error {
	deck, err := answeredMix(model)
	if err != nil {
		return err
	}
	fmt.Printf("%d requests from %d clients, on %d cores\n\n", rounds*len(deck), clients, runtime.NumCPU())
	fmt.Println("| Set-up | Requests/s | p50 | p99 | CPU a request | Smallest cap | Right | Refused | Wrong |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	wrong := 0
	for _, s := range setups {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		r, err := measure(ctx, s, deck, rounds)
		cancel()
		if err != nil {
			return fmt.Errorf("%v: %w", s, err)
		}
		fmt.Printf("| %v | %.1f | %.1f s | %.1f s | %.0f ms | %d MiB | %d | %d | %d |\n",
			s, float64(r.right)/r.elapsed.Seconds(), r.percentile(50).Seconds(), r.percentile(99).Seconds(),
			1000*r.cpu/float64(len(r.latencies)), r.resident>>20, r.right, r.refused, r.wrong)
		wrong += r.wrong
	}
	if wrong > 0 {
		return fmt.Errorf("%d wrong answers", wrong)
	}
	return nil
}
