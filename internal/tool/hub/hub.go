// Package hub fetches model files from Hugging Face, for the examples and
// benchmarks. The library itself never downloads.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
)

// Fetch returns the local path of a file on the main branch of a repository,
// such as "Xenova/all-MiniLM-L6-v2" and "onnx/model.onnx". It downloads the file
// into the user's cache once, from $HF_ENDPOINT if that is set.
func Fetch(ctx context.Context, repo, file string) (string, error) {
	path, err := fetch(ctx, repo, file)
	if err != nil {
		return "", fmt.Errorf("fetch %q of %q: %w", file, repo, err)
	}
	return path, nil
}

func fetch(ctx context.Context, repo, file string) (string, error) {
	if !filepath.IsLocal(repo) || !filepath.IsLocal(file) {
		return "", errors.New("want a name such as owner/model")
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "ortshim", "models", repo, file)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}

	address, err := url.JoinPath(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), repo, "resolve/main", file)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	fmt.Fprintln(os.Stderr, "downloading", address)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	return path, save(path, response.Body)
}

// save leaves at path all of content or nothing.
func save(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, content)
	if err = errors.Join(err, partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
