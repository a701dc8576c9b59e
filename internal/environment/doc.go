// Package environment turns the settings into the place where calls run: sandboxes, images, installs and ports.
package environment
