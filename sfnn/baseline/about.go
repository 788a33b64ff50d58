package baseline

import (
	"slices"

	"github.com/manymodes/manymodes/learn"
)

// Warnings returns the doubts about the training data and the fit.
func (m *Gaussian) Warnings() []string { return slices.Clone(m.f.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *Gaussian) Columns() *learn.Columns { return m.f.Scaler.CopyOfColumns() }

// Warnings returns the doubts about the training data and the fit.
func (m *MDN) Warnings() []string { return slices.Clone(m.f.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *MDN) Columns() *learn.Columns { return m.f.Scaler.CopyOfColumns() }

// Warnings returns the doubts about the training data and the fit.
func (m *Flow) Warnings() []string { return slices.Clone(m.f.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *Flow) Columns() *learn.Columns { return m.f.Scaler.CopyOfColumns() }

// Warnings returns the doubts about the training data and the fit.
func (m *CGRBM) Warnings() []string { return slices.Clone(m.f.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *CGRBM) Columns() *learn.Columns { return m.f.Scaler.CopyOfColumns() }

// Warnings returns the doubts about the training data and the fit.
func (m *MFA) Warnings() []string { return slices.Clone(m.f.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *MFA) Columns() *learn.Columns { return m.f.Scaler.CopyOfColumns() }
