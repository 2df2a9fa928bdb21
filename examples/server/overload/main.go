// Command overload compares the embedding server on ortshim with the same
// server on ORT's own arena, when 64 clients send it requests of mixed sizes.
//
//	go run ./overload
//	go run ./overload stock stock/2 256MiB 256MiB/2
//
// A set-up is "stock" or a limit for ortshim. With "/N", at most N runs go on at
// once, and they divide the cores between them. Otherwise each may use them all.
//
// In each pass, every set-up gets a fresh process and the same requests in the
// same order. An answer is right if it has the same bytes as stock ORT's to that
// request alone. The smallest cap that a set-up can live with is the most
// resident memory that it ever had, loading included, which needs Linux's /proc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

const defaultSetups = "stock/1 stock/2 stock 160MiB/2 256MiB/2 160MiB 256MiB"

func main() {
	log.SetFlags(0)
	model := flag.String("model", "", "as for the server")
	passes := flag.Int("passes", 3, "how many times to try each set-up")
	rounds := flag.Int("rounds", 6, "how many times a pass sends each request of the mix")
	child := flag.Bool("serve", false, "be the server for one set-up")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = strings.Fields(defaultSetups)
	}
	setups, err := parseSetups(*model, names)
	switch {
	case err != nil:
	case *passes < 1 || *rounds < 1:
		err = errors.New("-passes and -rounds must be 1 or more")
	case *child:
		err = serve(setups[0])
	default:
		err = compare(setups, *passes, *rounds)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(setups []setup, passes, rounds int) error {
	deck, err := answeredMix(setups[0].model)
	if err != nil {
		return err
	}
	// Set-ups take turns, so that a busy spell on the machine does not fall on one.
	results := make([][]result, len(setups))
	for pass := range passes {
		log.Printf("pass %d of %d", pass+1, passes)
		for i, s := range setups {
			ctx, cancel := context.WithTimeout(context.Background(), time.Duration(rounds)*10*time.Second)
			r, err := measure(ctx, s, deck, rounds)
			cancel()
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			results[i] = append(results[i], r)
		}
	}

	fmt.Printf("%d requests a pass from %d clients, on %d cores; medians of %d passes\n\n", rounds*len(deck), clients, runtime.NumCPU(), passes)
	fmt.Println("| Set-up | Requests/s | Best pass | p99 | CPU a request | Smallest cap | Refused | Wrong |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for i, s := range setups {
		err = errors.Join(err, report(s.name, results[i]))
	}
	return err
}

// report prints a row of the table. Wrong answers are an error.
func report(name string, results []result) error {
	var rates, tails, costs []float64
	var resident uint64
	var refused, wrong int
	for _, r := range results {
		rates = append(rates, float64(r.right)/r.elapsed.Seconds())
		tails = append(tails, r.percentile(99).Seconds())
		costs = append(costs, 1000*r.cpu/float64(len(r.latencies)))
		resident, refused, wrong = max(resident, r.resident), refused+r.refused, wrong+r.wrong
	}
	median := func(values []float64) float64 { return trial.SpreadOf(values).Median }
	fmt.Printf("| %s | %.1f | %.1f | %.1f s | %.0f ms | %d MiB | %d | %d |\n",
		name, median(rates), slices.Max(rates), median(tails), median(costs), resident>>20, refused, wrong)
	if wrong > 0 {
		return fmt.Errorf("%s gave %d wrong answers", name, wrong)
	}
	return nil
}
