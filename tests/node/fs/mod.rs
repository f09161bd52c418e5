mod operations;
mod order;
mod streams;
