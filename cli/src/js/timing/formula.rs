//! Arithmetic on numbers alone, read from the syntax tree and computed for many values at once.

use oxc_ast::ast::{
    BinaryOperator, CallExpression, Expression, LogicalOperator, SimpleAssignmentTarget,
    UnaryOperator,
};

/// Bounds a formula, so that working with it needs little stack and time.
const MOST_NODES: usize = 200;

/// An expression whose value is a number. A condition is 1 or 0.
#[derive(Clone, Debug)]
pub enum Formula {
    Number(f64),
    /// The variable of this index in a [`Names`].
    Variable(usize),
    /// `Math.random()`
    Random,
    Unary(fn(f64) -> f64, Box<Formula>),
    Binary(Operator, Box<Formula>, Box<Formula>),
}

/// An operator of JavaScript that, given numbers, does what IEEE 754 says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

impl Operator {
    /// Returns the operator if its result is a number.
    pub fn arithmetic(operator: BinaryOperator) -> Option<Operator> {
        Some(match operator {
            BinaryOperator::Addition => Operator::Add,
            BinaryOperator::Subtraction => Operator::Subtract,
            BinaryOperator::Multiplication => Operator::Multiply,
            BinaryOperator::Division => Operator::Divide,
            BinaryOperator::Remainder => Operator::Remainder,
            _ => return None,
        })
    }

    fn comparison(operator: BinaryOperator) -> Option<Operator> {
        Some(match operator {
            BinaryOperator::LessThan => Operator::Less,
            BinaryOperator::LessEqualThan => Operator::LessOrEqual,
            BinaryOperator::GreaterThan => Operator::Greater,
            BinaryOperator::GreaterEqualThan => Operator::GreaterOrEqual,
            BinaryOperator::Equality | BinaryOperator::StrictEquality => Operator::Equal,
            BinaryOperator::Inequality | BinaryOperator::StrictInequality => Operator::NotEqual,
            _ => return None,
        })
    }

    /// Applies it to two numbers.
    #[inline(always)]
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide => left / right,
            Operator::Remainder => remainder(left, right),
            Operator::Less => (left < right).into(),
            Operator::LessOrEqual => (left <= right).into(),
            Operator::Greater => (left > right).into(),
            Operator::GreaterOrEqual => (left >= right).into(),
            Operator::Equal => (left == right).into(),
            Operator::NotEqual => (left != right).into(),
        }
    }
}

/// Returns `left % right`, which is several times faster for integers.
fn remainder(left: f64, right: f64) -> f64 {
    let (dividend, divisor) = (left as u32, right as u32);
    if f64::from(dividend) == left && f64::from(divisor) == right && dividend > 0 && divisor > 0 {
        return (dividend % divisor).into();
    }
    left % right
}

impl Formula {
    pub fn binary(operator: Operator, left: Formula, right: Formula) -> Formula {
        Formula::Binary(operator, Box::new(left), Box::new(right))
    }

    /// Returns whether `test` holds for it or for a part of it.
    pub fn contains(&self, test: &impl Fn(&Formula) -> bool) -> bool {
        self.count(test) > 0
    }

    /// Returns for how many of its parts `test` holds.
    pub fn count(&self, test: &impl Fn(&Formula) -> bool) -> usize {
        let inside = match self {
            Formula::Unary(_, operand) => operand.count(test),
            Formula::Binary(_, left, right) => left.count(test) + right.count(test),
            _ => 0,
        };
        inside + usize::from(test(self))
    }

    /// Returns it with the variables that `known` has a value for filled in, and worked out as far as that allows.
    pub fn simplified(&self, known: &impl Fn(usize) -> Option<f64>) -> Formula {
        match self {
            Formula::Variable(index) => known(*index).map_or(self.clone(), Formula::Number),
            Formula::Unary(function, operand) => match operand.simplified(known) {
                Formula::Number(number) => Formula::Number(function(number)),
                operand => Formula::Unary(*function, Box::new(operand)),
            },
            Formula::Binary(operator, left, right) => {
                match (left.simplified(known), right.simplified(known)) {
                    (Formula::Number(left), Formula::Number(right)) => {
                        Formula::Number(operator.apply(left, right))
                    }
                    (left, right) => Formula::binary(*operator, left, right),
                }
            }
            _ => self.clone(),
        }
    }

    /// Returns its value, if `known` has one for each of its variables.
    pub fn value(&self, known: &impl Fn(usize) -> Option<f64>) -> Option<f64> {
        match self.simplified(known) {
            Formula::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Returns its values for a series of turns. `leaf` gives those of each number, variable and random number.
    pub fn values(&self, leaf: &mut impl FnMut(&Formula) -> Vec<f64>) -> Vec<f64> {
        match self {
            Formula::Unary(function, operand) => {
                operand.values(leaf).into_iter().map(function).collect()
            }
            Formula::Binary(operator, left, right) => {
                let pairs = left.values(leaf).into_iter().zip(right.values(leaf));
                pairs
                    .map(|(left, right)| operator.apply(left, right))
                    .collect()
            }
            _ => leaf(self),
        }
    }
}

/// What the names in a piece of code stand for, as it is read from top to bottom.
#[derive(Debug, Default)]
pub struct Names {
    /// The variables whose values at the start are needed.
    pub inputs: Vec<String>,
    /// The value of each name that has been assigned so far, in terms of those at the start.
    pub assigned: Vec<(String, Formula)>,
    /// The functions of `Math` that are called.
    pub math_functions: Vec<String>,
    assignments: usize,
    nodes: usize,
}

impl Names {
    /// Returns the index of a variable among the inputs.
    pub fn input(&mut self, name: &str) -> usize {
        let known = self.inputs.iter().position(|input| input == name);
        known.unwrap_or_else(|| {
            self.inputs.push(name.into());
            self.inputs.len() - 1
        })
    }

    /// Returns the present value of a name.
    pub fn read(&mut self, name: &str) -> Option<Formula> {
        let Some((_, value)) = self.assigned.iter().find(|(assigned, _)| assigned == name) else {
            return Some(Formula::Variable(self.input(name)));
        };
        // A copy would draw another random number.
        let value = value.clone();
        self.nodes += value.count(&|_| true);
        (!value.contains(&|part| matches!(part, Formula::Random))).then_some(value)
    }

    /// Notes that `name` has a new value.
    pub fn assign(&mut self, name: &str, value: Formula) {
        self.assignments += 1;
        self.assigned.retain(|(assigned, _)| assigned != name);
        self.assigned.push((name.into(), value));
    }

    /// Reads an expression that gives a number, and notes what it assigns.
    pub fn number(&mut self, expression: &Expression) -> Option<Formula> {
        self.nodes += 1;
        if self.nodes > MOST_NODES {
            return None;
        }
        match expression.without_parentheses() {
            Expression::NumericLiteral(literal) => Some(Formula::Number(literal.value)),
            Expression::Identifier(name) => self.read(&name.name),
            Expression::UnaryExpression(it) if it.operator == UnaryOperator::UnaryNegation => {
                Some(Formula::Unary(|x| -x, Box::new(self.number(&it.argument)?)))
            }
            Expression::BinaryExpression(it) if it.operator == BinaryOperator::Exponential => {
                // A power of ten is exact, and is how a large bound is often written.
                let base = self.number(&it.left)?.value(&|_| None)?;
                let exponent = self.number(&it.right)?.value(&|_| None)?;
                let is_exact =
                    [2.0, 10.0].contains(&base) && (0..=22).any(|n| exponent == f64::from(n));
                is_exact.then(|| Formula::Number(base.powi(exponent as i32)))
            }
            Expression::BinaryExpression(it) => {
                let operator = Operator::arithmetic(it.operator)?;
                Some(Formula::binary(
                    operator,
                    self.number(&it.left)?,
                    self.number(&it.right)?,
                ))
            }
            Expression::CallExpression(call) => self.math_call(call),
            Expression::UpdateExpression(it) => {
                let name = variable_name(&it.argument)?;
                let step = if it.operator.as_str() == "++" {
                    1.0
                } else {
                    -1.0
                };
                let before = self.read(name)?;
                let after = Formula::binary(Operator::Add, before.clone(), Formula::Number(step));
                self.assign(name, after.clone());
                Some(if it.prefix { after } else { before })
            }
            _ => None,
        }
    }

    /// Reads an expression that is only tested.
    pub fn condition(&mut self, expression: &Expression) -> Option<Formula> {
        match expression.without_parentheses() {
            Expression::BinaryExpression(it)
                if let Some(operator) = Operator::comparison(it.operator) =>
            {
                Some(Formula::binary(
                    operator,
                    self.number(&it.left)?,
                    self.number(&it.right)?,
                ))
            }
            Expression::LogicalExpression(it) if it.operator != LogicalOperator::Coalesce => {
                let left = self.condition(&it.left)?;
                // The right side may not run, so it must change nothing and read nothing new.
                let before = (self.inputs.len(), self.assignments);
                let right = self.condition(&it.right)?;
                if before != (self.inputs.len(), self.assignments) {
                    return None;
                }
                let needed = if it.operator == LogicalOperator::And {
                    2.0
                } else {
                    1.0
                };
                let holding = Formula::binary(Operator::Add, left, right);
                Some(Formula::binary(
                    Operator::GreaterOrEqual,
                    holding,
                    Formula::Number(needed),
                ))
            }
            // Zero and NaN are false.
            _ => {
                let size = Formula::Unary(f64::abs, Box::new(self.number(expression)?));
                Some(Formula::binary(
                    Operator::Greater,
                    size,
                    Formula::Number(0.0),
                ))
            }
        }
    }

    fn math_call(&mut self, call: &CallExpression) -> Option<Formula> {
        let Expression::StaticMemberExpression(callee) = &call.callee else {
            return None;
        };
        if !callee.object.is_specific_id("Math") {
            return None;
        }
        let name = callee.property.name.as_str();
        self.math_functions.push(name.into());
        let function: fn(f64) -> f64 = match name {
            "random" if call.arguments.is_empty() => return Some(Formula::Random),
            "abs" => f64::abs,
            "atan" => libm::atan,
            "ceil" => f64::ceil,
            "cos" => crate::js::math::cos,
            "exp" => crate::js::math::exp,
            "sin" => crate::js::math::sin,
            "tan" => libm::tan,
            "floor" => f64::floor,
            "sqrt" => f64::sqrt,
            "trunc" => f64::trunc,
            _ => return None,
        };
        let [argument] = &call.arguments[..] else {
            return None;
        };
        Some(Formula::Unary(
            function,
            Box::new(self.number(argument.as_expression()?)?),
        ))
    }
}

/// Returns the name that is assigned to, unless the target is a property.
pub fn variable_name<'a>(target: &'a SimpleAssignmentTarget) -> Option<&'a str> {
    match target {
        SimpleAssignmentTarget::AssignmentTargetIdentifier(variable) => Some(&variable.name),
        _ => None,
    }
}
