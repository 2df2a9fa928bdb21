package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/ortshim/go-ortshim/examples/server/internal/service"
)

const clients = 64

// mix is mostly queries, with some passages and now and then a whole document.
var mix = []struct{ requests, texts, words int }{{24, 1, 14}, {5, 4, 62}, {2, 4, 254}, {1, 12, 254}}

// An exchange is a request's body and that of its right answer.
type exchange struct{ request, answer []byte }

// answeredMix writes the requests of the mix, and has stock ORT answer them one by one.
func answeredMix(model string) (deck []exchange, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("river stone market winter engine letter garden signal bread window doctor music") // a token each
	err = withServer(context.Background(), setup{name: "stock", model: model}, func(url string, _ procfs.Proc) error {
		for _, kind := range mix {
			for range kind.requests {
				texts := make([]string, kind.texts)
				for i := range kind.texts * kind.words {
					texts[i%kind.texts] += words[random.IntN(len(words))] + " "
				}
				request, err := json.Marshal(service.Request{Texts: texts})
				if err != nil {
					return err
				}
				status, answer, err := post(http.DefaultClient, url, request)
				if err != nil || status != http.StatusOK {
					return cmp.Or(err, fmt.Errorf("stock answered %d: %s", status, answer))
				}
				deck = append(deck, exchange{request, answer})
			}
		}
		return nil
	})
	return deck, err
}

func post(client *http.Client, url string, body []byte) (status int, answer []byte, err error) {
	response, err := client.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

type result struct {
	right, refused, wrong int
	latencies             []time.Duration // sorted
	elapsed               time.Duration
	cpu                   float64 // the server's, in seconds
	resident              uint64  // its peak, in bytes
}

func (r result) percentile(p int) time.Duration {
	return r.latencies[(len(r.latencies)*p+99)/100-1]
}

func measure(ctx context.Context, s setup, deck []exchange, rounds int) (r result, err error) {
	work := slices.Repeat(deck, rounds)
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(work), func(i, j int) { work[i], work[j] = work[j], work[i] })
	err = withServer(ctx, s, func(url string, process procfs.Proc) (err error) {
		before, err1 := process.Stat()
		r, err = drive(url, work)
		after, err2 := process.Stat()
		status, err3 := process.NewStatus()
		r.cpu, r.resident = after.CPUTime()-before.CPUTime(), status.VmHWM
		return cmp.Or(err, err1, err2, err3)
	})
	return r, err
}

// drive sends the work in order. Each client sends again as soon as it has an answer.
func drive(url string, work []exchange) (r result, err error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(clients)
	start := time.Now()
	for _, e := range work {
		group.Go(func() error {
			sent := time.Now()
			status, answer, err := post(client, url, e.request)
			mu.Lock()
			defer mu.Unlock()
			r.latencies = append(r.latencies, time.Since(sent))
			switch {
			case status == http.StatusOK && bytes.Equal(answer, e.answer):
				r.right++
			case status == http.StatusRequestEntityTooLarge || status == http.StatusServiceUnavailable:
				r.refused++
			default:
				r.wrong++
			}
			return err
		})
	}
	err = group.Wait()
	r.elapsed = time.Since(start)
	slices.Sort(r.latencies)
	return r, err
}
