"""The write modes, one to a module. `model.registry` names them and states what each needs."""
