// Package ui is what people see: log lines, progress bars, and the look of the HTML pages.
package ui
