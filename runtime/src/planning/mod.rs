//! Building a plan: the values that the host works out for each dispatch, and the guards on them.

mod builder;
mod descriptors;
mod planner;
mod preview;
mod routes;

pub(crate) use self::builder::*;
pub(crate) use self::planner::*;
pub(crate) use self::preview::*;
pub(crate) use self::routes::*;
