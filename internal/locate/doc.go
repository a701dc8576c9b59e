// Package locate finds the code that a request or a failing test points at, and briefs the model or the user on it.
package locate
