package main

import (
	"context"
	"errors"
)

type schemaCommand struct{}

func (schemaCommand) Run(context.Context, console) error { return errors.ErrUnsupported }
