package trial_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/trial"
)

const touched = 64 << 20

func TestMain(m *testing.M) {
	if role := os.Getenv("ROLE"); role != "" {
		_ = trial.Serve(os.Stdin, os.Stdout, func() (trial.Reply, trial.Pass, error) { return trial.Reply{}, act(role), nil })
		return
	}
	m.Run()
}

func act(role string) trial.Pass {
	return func(request trial.Request) (trial.Reply, error) {
		switch role {
		case "failing":
			return trial.Reply{}, errors.New("bad shape")
		case "dying":
			os.Exit(3)
		case "quick", "brisk":
			return trial.Reply{Time: 200, First: 50}, nil
		case "slow", "seeded":
			return trial.Reply{Time: 1000}, nil
		case "wrong":
			return trial.Reply{Time: 1, Digest: "other"}, nil
		}
		reply := trial.Reply{Time: 400, Digest: "same"}
		if request.Last {
			addr, _ := vm.Map(touched)
			clear(vm.Bytes(addr, touched))
			if role == "lean" {
				_ = vm.Unmap(addr, touched)
			}
		}
		if role == "lean" {
			reply.Time = 100
		}
		return reply, nil
	}
}

func run(t *testing.T, subject string, peers ...string) (trial.Result, []trial.Result, error) {
	setup := func(role string) trial.Setup {
		env := []string{"ROLE=" + role, "GORACE=atexit_sleep_ms=0"}
		return trial.Setup{Name: role, Command: os.Args[:1], Env: env, Seeded: role == "seeded"}
	}
	plan := trial.Plan{Subject: setup(subject), Starts: 1, Heats: 1, Rounds: 3, Repeat: 1, Idle: 100 * time.Millisecond, Sample: true}
	for _, peer := range peers {
		plan.Peers = append(plan.Peers, setup(peer))
	}
	return trial.Run(t.Context(), plan)
}

func TestTrialMeasures(t *testing.T) {
	lean, peers, err := run(t, "lean", "greedy", "wrong")
	require.NoError(t, err)
	greedy := peers[0]
	require.Equal(t, []bool{true, true, false}, []bool{lean.Equal, greedy.Equal, peers[1].Equal})
	require.Equal(t, trial.Spread{Low: 0.25, Median: 0.25, High: 0.25}, greedy.Ratio)
	require.NotEmpty(t, lean.Samples)

	const slack = 16 << 20
	require.InDelta(t, touched, trial.Working(lean.Peak, greedy), slack)
	require.InDelta(t, touched, trial.Working(greedy.Idle, greedy), slack)
	require.InDelta(t, 0, trial.Working(lean.Idle, greedy), slack)
}

func TestTheFastestPeersReachTheFinal(t *testing.T) {
	_, peers, err := run(t, "lean", "greedy", "slow", "quick", "seeded", "brisk")
	require.NoError(t, err)
	ratios, finalists := map[string]float64{}, []string{}
	for _, peer := range peers {
		if ratios[peer.Name] = peer.Ratio.Median; peer.Finalist {
			finalists = append(finalists, peer.Name)
		}
	}
	require.Equal(t, []string{"greedy", "quick", "seeded", "brisk"}, finalists)
	require.Equal(t, map[string]float64{"greedy": 0.25, "slow": 0.1, "quick": 0.5, "seeded": 0.1, "brisk": 0.5}, ratios)
	require.Equal(t, [3]time.Duration{50, 50, 50}, [3]time.Duration{peers[2].FirstRun, peers[2].SteadyRun, peers[2].AfterIdleRun})
}

func TestTrialReportsAWorkersEnd(t *testing.T) {
	_, _, err := run(t, "lean", "failing")
	require.EqualError(t, err, "failing: bad shape")
	_, _, err = run(t, "dying", "greedy")
	require.ErrorContains(t, err, "dying: the process gave no answer: exit status 3")
}
