package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/manifests"
)

const (
	noiseSize = 128 << 20
	smallSize = 16 << 10
	// servedSize is that of the file and the layer which the clients of a server ask for.
	servedSize     = 16 << 20
	layersPerImage = 4
)

// blob is a line of its own, and then a stretch of a file. So a corpus takes no room upstream.
type blob struct {
	manifests.Blob
	head           string
	file           string
	offset, length int64
}

func (b *blob) writeTo(w io.Writer) error {
	if _, err := io.WriteString(w, b.head); err != nil || b.length == 0 {
		return err
	}
	file, err := os.Open(b.file)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(b.offset, io.SeekStart); err != nil {
		return err
	}
	_, err = io.CopyN(w, file, b.length)
	return err
}

// contents are files, and the layers of each image.
type contents struct {
	files  []*blob
	images [][]*blob
}

// material is what blobs are cut from: seeded noise, and the Go toolchain's programs.
type material struct {
	noiseFile string
	programs  []blob
	random    *rand.Rand
	count     int
}

func newMaterial(noiseFile string) (*material, error) {
	m := &material{noiseFile: noiseFile, random: rand.New(rand.NewPCG(7, 7))}
	file, err := os.Create(noiseFile)
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(file, rand.NewChaCha8([32]byte{7}), noiseSize)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	dirs, err := exec.Command("go", "env", "GOROOT", "GOTOOLDIR").Output()
	if err != nil {
		return nil, err
	}
	root, tools, _ := strings.Cut(strings.TrimSpace(string(dirs)), "\n")
	commands, _ := filepath.Glob(filepath.Join(root, "bin", "*"))
	others, _ := filepath.Glob(filepath.Join(tools, "*"))
	for _, path := range append(commands, others...) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			m.programs = append(m.programs, blob{file: path, length: info.Size()})
		}
	}
	if m.programs == nil {
		return nil, fmt.Errorf("there are no programs in %s", root)
	}
	return m, nil
}

func (m *material) cut(file string, offset, length int64) *blob {
	m.count++
	return &blob{head: fmt.Sprintf("blob %010d\n", m.count), file: file, offset: offset, length: length}
}

func (m *material) noise(size int64) *blob {
	return m.cut(m.noiseFile, m.random.Int64N(noiseSize-size), size)
}

// noises returns blobs of 1 to 64 MiB, most of them small, that add up to total.
func (m *material) noises(total int64) (blobs []*blob) {
	for total > 0 {
		least := int64(1<<20) << m.random.IntN(6)
		size := min(least+m.random.Int64N(least), total)
		blobs, total = append(blobs, m.noise(size)), total-size
	}
	return blobs
}

// images begins with a tiny one, as the pause image is.
func (m *material) images(total int64) [][]*blob {
	images := [][]*blob{{m.noise(smallSize)}}
	for i, layer := range m.noises(total - smallSize) {
		if i%layersPerImage == 0 {
			images = append(images, nil)
		}
		images[len(images)-1] = append(images[len(images)-1], layer)
	}
	return images
}

func (m *material) dense(size int64) contents {
	return contents{m.noises(size / 4), m.images(size - size/4)}
}

func (m *material) mixed(size int64) contents {
	c := contents{images: m.images(size - size/4)}
	for left := size / 4; left > 0; {
		program := m.programs[len(c.files)%len(m.programs)]
		length := min(program.length, left)
		c.files, left = append(c.files, m.cut(program.file, 0, length)), left-length
	}
	return c
}

// many returns small artifacts: a tenth are images, and the files are pieces of a program.
func (m *material) many(count int) (c contents) {
	for i := range count {
		if program := m.programs[0]; i%10 == 0 {
			c.images = append(c.images, []*blob{m.noise(smallSize)})
		} else {
			c.files = append(c.files, m.cut(program.file, m.random.Int64N(program.length-smallSize), smallSize))
		}
	}
	return c
}

func (m *material) served() contents {
	return contents{[]*blob{m.noise(servedSize)}, [][]*blob{{m.noise(servedSize)}}}
}
