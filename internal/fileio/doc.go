// Package fileio writes files safely and quickly: atomic replacement, file locks, copies whose
// reading, hashing and writing overlap, and tar archives that are the same on every machine.
package fileio
