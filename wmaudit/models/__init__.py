"""World models, and the interfaces that training and audits reach them through."""
