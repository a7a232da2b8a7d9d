package fetch_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/upstream"
)

var (
	cutHalfway  = upstream.Cut(size / 2)
	noValidator = upstream.Header("ETag", "")
	yesterday   = time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC) // by the fake clock
)

// altered differs in both halves, and is still a manifest if the content is one.
// altered returns other content of the same kind.
func altered(content []byte) []byte {
	if bytes.Equal(content, tarball) {
		return otherTarball
	}
	return bytes.ReplaceAll(content, []byte("7"), []byte("8"))
}

var otherTarball = upstream.TarGzip(upstream.Noise(3, size))

func TestPassingFaultsCostNoBytes(t *testing.T) {
	t.Parallel()
	// Each is made anew for each subject, as a script counts requests.
	for name, faults := range map[string]func() upstream.Fault{
		"cut again and again":  func() upstream.Fault { return upstream.Cut(9000) },
		"cut, with only dates": func() upstream.Fault { return upstream.All(upstream.Cut(9000), upstream.Dated(yesterday)) },
		"cut before any byte":  func() upstream.Fault { return upstream.Script(upstream.HangUp, upstream.Cut(0), upstream.Cut(0)) },
		"silent":               func() upstream.Fault { return upstream.Script(upstream.Silence, cutHalfway, upstream.Silence) },
		"stalls midway":        func() upstream.Fault { return upstream.Stall(70_000) },
		"502": func() upstream.Fault {
			return upstream.Script(upstream.Status(502, ""), cutHalfway, upstream.Status(502, ""), upstream.Status(504, ""))
		},
		"gone for half a minute": func() upstream.Fault {
			down := upstream.Status(503, "")
			return upstream.Script(cutHalfway, down, down, down, down, down, down, down)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, everything, func(_ *testing.T, w *world) {
				w.inject(faults())
				w.expectCheaply()
			})
		})
	}
}

func TestASeededFlakyLinkCostsAtMostFivePercent(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			simulate(t, everything, func(_ *testing.T, w *world) {
				w.up.Inject(upstream.Seeded(seed, func(random *rand.Rand) upstream.Fault {
					faults := []upstream.Fault{upstream.HangUp, upstream.Silence, upstream.Status(502, ""), upstream.Status(429, "7")}
					if n := random.IntN(20); n < len(faults) {
						return faults[n]
					} else if n < 8 {
						return upstream.Stall(random.IntN(size / 4))
					}
					return upstream.Cut(random.IntN(size / 4))
				}), upstream.Tokens(2))
				w.expectCheaply()
			})
		})
	}
}

func TestLastingFaultsEndWithTheirCause(t *testing.T) {
	t.Parallel()
	for cause, faults := range map[string]upstream.Fault{
		"no data for 1m0s":                          upstream.Silence,
		"(no data for 1m0s), 5 times":               upstream.Stall(0),
		"broke off (unexpected EOF), 5 times":       upstream.All(cutHalfway, upstream.IgnoreRange),
		"answered 502 Bad Gateway after 5 attempts": upstream.Status(502, ""),
		"run this again in 1h0m0s":                  upstream.Status(503, "3600"),
	} {
		t.Run(cause, func(t *testing.T) {
			simulate(t, everything, func(t *testing.T, w *world) {
				start := time.Now()
				w.inject(faults)
				assert.ErrorContains(t, w.failure(), cause)
				assert.Less(t, time.Since(start), 6*time.Minute)
			})
		})
	}
}

func TestRetryAfterIsRespected(t *testing.T) {
	simulate(t, everything, func(t *testing.T, w *world) {
		// The date is by the server's clock, which is a day behind.
		dated := upstream.All(upstream.Header("Date", yesterday.Format(http.TimeFormat)),
			upstream.Status(503, yesterday.Add(90*time.Second).Format(http.TimeFormat)))
		start := time.Now()
		w.inject(upstream.Script(upstream.Status(429, "30"), dated, upstream.Status(429, "0")))
		w.expectCheaply()
		assert.Equal(t, 2*time.Minute, time.Since(start))
	})
}

func TestARateLimitIsWaitedOutOnceForAllDownloads(t *testing.T) {
	simulate(t, []subject{pinnedFile, layer, looseManifest}, func(t *testing.T, w *world) {
		start := time.Now()
		w.inject(upstream.Status(429, "60"))
		for range 100 {
			assert.ErrorContains(t, w.failure(), strings.TrimPrefix(w.up.URL, "http://")+" answered 429 Too Many Requests")
		}
		assert.Equal(t, 9, w.requests(w.path))
		assert.Equal(t, 8*time.Minute, time.Since(start))
	})
}

func TestAnExpiredTokenIsReplacedAlsoToResume(t *testing.T) {
	simulate(t, inRegistry, func(t *testing.T, w *world) {
		w.up.Inject(upstream.On("/token", upstream.Script(upstream.Cut(3), upstream.Status(502, ""))),
			upstream.Tokens(1), upstream.On(w.path, upstream.Cut(size/4)))
		w.expectCheaply()
		assert.Equal(t, 2+5, w.requests("/token"), "two that fail, and one for each piece")
	})
}

func TestASecondRefusalIsACredentialsProblem(t *testing.T) {
	simulate(t, inRegistry, func(t *testing.T, w *world) {
		expired := upstream.Tokens(0)
		w.up.Inject(upstream.On(w.path, upstream.Script(cutHalfway, expired, expired)), upstream.Tokens(9))
		assert.ErrorContains(t, w.failure(), "answered 401 Unauthorized; check the name example.org/app, and the credentials")
		assert.Equal(t, 3, w.requests(w.path))
	})
}

func TestServersThatMishandleRange(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]upstream.Fault{
		"ignored":       upstream.IgnoreRange,
		"refused":       upstream.Status(http.StatusRequestedRangeNotSatisfiable, ""),
		"another range": upstream.Header("Content-Range", "bytes 5-10/11"),
		"a shorter range": func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
			r.Header.Set("Range", r.Header.Get("Range")+fmt.Sprint(size*3/4))
			next(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, everything, func(_ *testing.T, w *world) {
				w.inject(upstream.Script(cutHalfway, second))
				w.expect(w.content)
			})
		})
	}
}

func TestTwoVersionsAreNeverJoined(t *testing.T) {
	t.Parallel()
	for name, servers := range map[string][2]upstream.Fault{
		"with an ETag":     {upstream.None, upstream.None},
		"If-Range ignored": {upstream.None, upstream.Drop("If-Range")},
		"with a weak ETag": {upstream.Header("ETag", `W/"1"`), upstream.All(upstream.Header("ETag", `W/"1"`), upstream.Drop("If-Range"))},
		"with dates":       {upstream.Dated(yesterday), upstream.Dated(yesterday.Add(time.Hour))},
		"within a second":  {upstream.Dated(yesterday.AddDate(0, 0, 1)), upstream.Dated(yesterday.AddDate(0, 0, 1))},
		"no validator":     {noValidator, noValidator},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, everything, func(t *testing.T, w *world) {
				w.inject(upstream.Script(upstream.All(cutHalfway, servers[0], upstream.Change(altered)), servers[1], servers[1]))
				if w.name == stream.name {
					assert.ErrorContains(t, w.failure(), "the content changed")
				} else {
					w.expect(w.content)
				}
			})
		})
	}
}

func TestChangedContentIsReportedWithItsOwnChecksum(t *testing.T) {
	simulate(t, []subject{pinnedFile, layer, pinnedManifest}, func(t *testing.T, w *world) {
		w.inject(upstream.Script(upstream.All(cutHalfway, upstream.Change(bytes.ToUpper))), upstream.Change(altered))
		err := w.failure()
		assert.ErrorIs(t, err, fault.Mismatch)
		assert.ErrorContains(t, err, upstream.Checksum(altered(w.content)))
	})
}

func TestAChecksumLetsADownloadResumeWithoutValidators(t *testing.T) {
	simulate(t, []subject{pinnedFile, longFile, layer, looseFile}, func(t *testing.T, w *world) {
		w.inject(upstream.Cut(9000), noValidator)
		if w.pinned {
			w.expectCheaply()
		} else {
			assert.ErrorContains(t, w.failure(), "only a download with a checksum can resume")
		}
	})
}

func TestAWebPageIsNoDownload(t *testing.T) {
	simulate(t, []subject{pinnedFile, longFile, looseFile, layer, pinnedManifest, looseManifest}, func(t *testing.T, w *world) {
		w.inject(upstream.Page)
		assert.ErrorContains(t, w.failure(), "web page")
		if !w.kept {
			return
		}
		w.inject(upstream.Header("Content-Type", "application/gzip"), upstream.Page)
		err := w.failure()
		assert.ErrorContains(t, err, "web page")
		assert.NotErrorAs(t, err, new(*fetch.ChecksumError), "nobody is told to accept it")

		w.inject(upstream.Script(cutHalfway, upstream.Page), upstream.Header("Content-Type", "text/html"))
		assert.ErrorContains(t, w.failure(), "web page")
		w.expectCheaply()
	})
}

func TestContentEncodingNeverChangesADigest(t *testing.T) {
	t.Parallel()
	plain := subject{name: "plain file", path: "/files/", content: manifest, get: func(ctx context.Context, w *world) (manifests.Blob, error) {
		w.up.AddFile("https://example.org/a.json", manifest)
		return w.client.File(ctx, "https://example.org/a.json", "")
	}}
	t.Run("a label on a .tar.gz", func(t *testing.T) {
		simulate(t, everything, func(_ *testing.T, w *world) {
			w.inject(upstream.Cut(size/3), upstream.Header("Content-Encoding", "gzip"))
			w.expectCheaply()
		})
	})
	t.Run("compressed unasked", func(t *testing.T) {
		simulate(t, []subject{pinnedFile, longFile, looseFile, plain, layer, pinnedManifest, looseManifest}, func(_ *testing.T, w *world) {
			w.inject(upstream.Cut(size/3), upstream.Compress)
			w.expect(w.content)
		})
	})
	t.Run("past the limit", func(t *testing.T) {
		simulate(t, []subject{plain}, func(t *testing.T, w *world) {
			w.inject(upstream.Compress, upstream.Change(func([]byte) []byte { return make([]byte, 4<<20) }))
			assert.ErrorContains(t, w.failure(), "expands past the limit")
		})
	})
}

func TestALaterRunGoesOn(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(w *world, partial string){
		"from where it was": func(w *world, _ string) { w.expectCheaply() },
		"after a torn write": func(w *world, partial string) {
			require.NoError(w.t, os.Truncate(partial, size/2+1000))
			w.expectCheaply()
		},
		"after damage": func(w *world, partial string) {
			require.NoError(w.t, os.WriteFile(partial, make([]byte, size/2), 0o644))
			w.expect(w.content)
		},
		"after a change upstream": func(w *world, _ string) {
			if w.inject(upstream.Change(altered)); w.pinned {
				assert.ErrorIs(w.t, w.failure(), fault.Mismatch)
			} else {
				w.expect(altered(w.content))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, []subject{pinnedFile, longFile, looseFile, layer}, func(t *testing.T, w *world) {
				w.inject(upstream.Script(upstream.Stall(size / 2)))
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, err := w.get(ctx, w)
				require.ErrorIs(t, err, context.DeadlineExceeded)
				pattern := filepath.Join(w.client.Cache.Dir(), "partial", "*")
				left, _ := filepath.Glob(pattern)
				require.NotEmpty(t, left)

				meanwhile(w, left[0])
				left, _ = filepath.Glob(pattern)
				assert.Empty(t, left)
			})
		})
	}
}

func TestCancellingEndsEveryWaitAtOnce(t *testing.T) {
	simulate(t, everything, func(t *testing.T, w *world) {
		for _, wait := range []upstream.Fault{upstream.Silence, upstream.Stall(10), upstream.Cut(0), upstream.Status(502, ""), upstream.Status(429, "100")} {
			w.inject(wait)
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := w.get(ctx, w)
			cancel()
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, time.Second, time.Since(start))
		}
	})
}

func TestTwoDownloadsOfOneBlobShareIt(t *testing.T) {
	simulate(t, []subject{pinnedFile, longFile, layer}, func(t *testing.T, w *world) {
		w.inject(upstream.Script(upstream.Stall(size / 2)))
		require.NoError(t, fetch.Each(t.Context(), make([]int, 4), func(int, int) error {
			_, err := w.get(t.Context(), w)
			return err
		}))
		w.expectCheaply()
	})
}

func TestAFileWithoutAChecksumIsFetchedAgainOnlyIfItChanged(t *testing.T) {
	simulate(t, []subject{looseFile}, func(_ *testing.T, w *world) {
		w.expect(w.content)
		w.expectCheaply()
		w.inject(upstream.Change(altered))
		w.expect(altered(w.content))
	})
}

func TestADamagedCopyNeverGivesItsSizeToALock(t *testing.T) {
	simulate(t, []subject{pinnedFile, longFile}, func(t *testing.T, w *world) {
		w.expect(w.content)
		require.NoError(t, os.Truncate(w.client.Cache.Path(store.Describe(w.content).Digest), 10))
		w.expect(w.content)
	})
}

func TestABlobWithoutEndIsRefused(t *testing.T) {
	simulate(t, []subject{layer}, func(t *testing.T, w *world) {
		w.inject(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			for err := error(nil); err == nil; {
				_, err = w.Write(tarball)
			}
		})
		assert.ErrorIs(t, w.failure(), fault.Mismatch)
	})
}
