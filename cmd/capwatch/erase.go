package main

import (
	"context"
	"errors"
)

type eraseCommand struct{}

func (eraseCommand) Run(context.Context, console) error { return errors.ErrUnsupported }
