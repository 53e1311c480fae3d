"""The learners. Each that makes rules derives from `base.RuleLearner`."""
